"""Cuts a kernel's value into steps, which pass blocks of elements on through scratch memory.

A step is a loop of NumPy's, or a loop of our own over as many operations as have one lane width.
"""

import enum
from typing import Any, NamedTuple

from bridge.core import protocols
from bridge.core.dtypes import DType
from bridge.core.protocols import Loop
from bridge.devices.wasm.formulas import Formula, formula_for, literal_formula, part_of
from bridge.graph.nodes import Node, Op, Value
from bridge.graph.views import View


class Source(enum.Enum):
    VIEW = enum.auto()
    CONSTANT = enum.auto()
    SCRATCH = enum.auto()
    TARGET = enum.auto()


class Operand(NamedTuple):
    source: Source
    # Which of its kind it is.
    number: int
    dtype: DType


class Term:
    """A value. Equal ones are one object."""

    def __init__(
        self, dtype: DType, arguments: tuple["Term", ...] = (), opcode: Any = None
    ) -> None:
        self.dtype, self.arguments, self.opcode = dtype, arguments, opcode
        self.formula: Formula | None = None
        # Where it lies, once it does.
        self.operand: Operand | None = None
        # The bytes of a lane, or 0 if it is made of bools, which suit any.
        self.width = 0


class Step(NamedTuple):
    operands: list[Operand]
    # A loop to call, or else the terms to compute in this order. Those with no formula here are
    # the operands, of which the last is the result.
    loop: Loop | None
    terms: list[tuple[Term, Formula | None]]


def literal(value: Any) -> Node:
    """A constant that is part of the code."""
    return Node(Op.OPAQUE, value.dtype, (), (), value.tobytes())


def is_inlined(node: Node) -> bool:
    return formula_for(node.opcode, node.arguments[-1].dtype, node.dtype) is not None


def _width_of(dtype: DType) -> int:
    return 0 if dtype.kind == "b" else part_of(dtype).itemsize


class Cutting:
    """`steps` leave the value in the target."""

    def __init__(self, value: Value) -> None:
        self.views: list[View] = []
        self.steps: list[Step] = []
        self.scratches = 0
        self._by_identity: dict[int, Term] = {}
        self._by_parts: dict[Any, Term] = {}
        root = self._term(value)
        target = Operand(Source.TARGET, 0, root.dtype)
        if root.opcode not in (Op.CAST, Op.BITCAST, None) and not root.formula:
            self._call(root, target)
        else:
            self._compute(root, target)

    def _term(self, value: Value) -> Term:
        if (known := self._by_identity.get(id(value))) is None:
            known = self._by_identity[id(value)] = self._interned(value)
        return known

    def _interned(self, value: Value) -> Term:
        if isinstance(value, View):
            if value not in self.views:
                self.views.append(value)
            return self._leaf(Operand(Source.VIEW, self.views.index(value), value.dtype))
        opcode, dtype, given, _, detail = value
        if opcode is Op.CONSTANT:
            return self._leaf(Operand(Source.CONSTANT, detail, dtype))
        arguments = tuple(map(self._term, given))
        if opcode is Op.FIRST:
            return arguments[0]
        if (term := self._by_parts.get(key := (opcode, dtype, arguments, detail))) is None:
            term = self._by_parts[key] = Term(dtype, arguments, opcode)
            if opcode is Op.OPAQUE:
                term.formula, term.width = literal_formula(dtype, detail), _width_of(dtype)
            else:
                term.formula = formula_for(opcode, arguments[-1].dtype, dtype)
                own = max(_width_of(dtype), _width_of(arguments[-1].dtype))
                term.width = own or max(x.width if x.formula else 0 for x in arguments)
        return term

    def _leaf(self, operand: Operand) -> Term:
        term = self._by_parts.setdefault(operand, Term(operand.dtype))
        term.operand = operand
        return term

    def _scratch(self, dtype: DType) -> Operand:
        self.scratches += 1
        return Operand(Source.SCRATCH, self.scratches - 1, dtype)

    def _stored(self, term: Term, is_dense: bool = False) -> Operand:
        if term.operand is None or (is_dense and term.operand.source is not Source.SCRATCH):
            if term.opcode is Op.BITCAST:
                term.operand = self._stored(term.arguments[0], True)._replace(dtype=term.dtype)
                return term.operand
            result = self._scratch(term.dtype)
            (self._compute if term.formula or term.operand else self._call)(term, result)
            if term.operand:
                return result
            term.operand = result
        return term.operand

    def _call(self, term: Term, result: Operand) -> None:
        hooks, is_cast = protocols.hooks[0](), term.opcode is Op.CAST
        operands = [*(self._stored(x, is_cast) for x in term.arguments), result]
        dtypes = tuple(x.dtype for x in operands)
        loop = hooks.cast_of(*dtypes) if is_cast else hooks.loop_of(term.opcode, dtypes)
        self.steps.append(Step(operands, loop, []))

    def _compute(self, root: Term, result: Operand) -> None:
        terms: dict[Term, Formula | None] = {}
        operands: list[Operand] = []

        def visit(term: Term) -> None:
            if term in terms:
                return
            if term.formula and not term.operand and term.width in (0, root.width):
                for argument in term.arguments:
                    visit(argument)
                terms[term] = term.formula
            else:
                operands.append(self._stored(term))
                terms[term] = None

        visit(root)
        self.steps.append(Step([*operands, result], None, list(terms.items())))
