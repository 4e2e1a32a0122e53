"""What all work on GPUArrays comes down to: a few operations, as plain values.

An operation names its buffers by their place in a list, with those that it writes last. Strides and
offsets count elements, and there is a stride for each of the operation's own axes.
"""

import functools
import math
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bridge.core.dtypes import DType, Shape
from bridge.gpu.products.gemm import Stacks
from bridge.gpu.shader import Dispatch, Fault

# What shaders/arrays/strided.wgsl has room for. Any device can bind seven inputs and an output.
MAX_INPUTS, MAX_SCALARS = 7, 24

# ---- Terms: the value of one element ----


class Formula(NamedTuple):
    """`template` is WGSL, formatted with the arguments. `helper` is WGSL that it needs."""

    name: str
    template: str
    helper: str = ""


class Load(NamedTuple):
    source: int
    dtype: DType
    strides: Shape
    offset: int


class Position(NamedTuple):
    """The offset that an element would have at these strides."""

    dtype: DType
    strides: Shape
    offset: int


class Scalar(NamedTuple):
    """One of the words that come with each use, so that a new value needs no new program."""

    word: int
    dtype: DType


class Lookup(NamedTuple):
    """The element at the offset that the one argument gives."""

    source: int
    dtype: DType
    args: tuple["Term", ...]


class Check(NamedTuple):
    """The one argument, which is a bool. Where it is true, the fault is reported."""

    fault: Fault
    args: tuple["Term", ...]


class Apply(NamedTuple):
    formula: Formula
    dtype: DType
    args: tuple["Term", ...]


Term = Load | Position | Scalar | Lookup | Check | Apply


class Needs(NamedTuple):
    """What some terms take of a kernel."""

    strided: tuple[Load | Position, ...]
    looked_up: frozenset[int]
    scalars: frozenset[int]
    faults: frozenset[Fault]
    steps: int

    @property
    def fit(self) -> bool:
        sources = self.looked_up.union(x.source for x in self.strided if isinstance(x, Load))
        inputs = max(len(self.strided), len(sources) + bool(self.faults))
        return inputs <= MAX_INPUTS and len(self.scalars) <= MAX_SCALARS


def _parts_of(terms: Iterable[Term]) -> Iterator[Term]:
    for term in terms:
        yield term
        if isinstance(term, Apply | Lookup | Check):
            yield from _parts_of(term.args)


@functools.lru_cache(maxsize=4096)
def needs_of(*terms: Term) -> Needs:
    parts = dict.fromkeys(_parts_of(terms))
    return Needs(
        tuple(x for x in parts if isinstance(x, Load | Position)),
        frozenset(x.source for x in parts if isinstance(x, Lookup)),
        frozenset(x.word for x in parts if isinstance(x, Scalar)),
        frozenset(x.fault for x in parts if isinstance(x, Check)),
        sum(isinstance(x, Apply) for x in parts),
    )


# ---- Operations ----


class Target(NamedTuple):
    """Where results go, in a buffer of `nbytes`."""

    dtype: DType
    strides: Shape
    offset: int
    nbytes: int


class Map(NamedTuple):
    shape: Shape
    term: Term
    target: Target

    @property
    def fills(self) -> bool:
        """Whether it writes all of its buffer."""
        return math.prod(self.shape) * self.target.dtype.itemsize == self.target.nbytes


class Scatter(NamedTuple):
    """Writes a value `distance` further on than the target's strides say, where `is_wanted`."""

    shape: Shape
    term: Term
    distance: Term
    is_wanted: Term
    target: Target
    keeps_greatest: bool


class Reduce(NamedTuple):
    """Combines a term over the inner axes, into a new array of the outer ones.

    With several `parts`, that has a last axis of partial results.
    """

    outer: Shape
    inner: Shape
    term: Term
    dtype: DType
    combine: Formula
    identity: int
    parts: int


class Product(NamedTuple):
    """Of float32 stacks, into a new array."""

    stacks: Stacks
    seconds: float


class Launch(NamedTuple):
    """A kernel that is given whole. It may also read the buffers that it writes, of these sizes."""

    dispatch: Dispatch
    sizes: tuple[int, ...]
    label: str


class Join(NamedTuple):
    """Says that the `Map`s that come next will together fill a new buffer."""


Operation = Map | Scatter | Reduce | Product | Launch | Join


class Use(NamedTuple):
    """An operation on the buffers in these slots, with the words from `first_word` on."""

    operation: Operation
    slots: tuple[int, ...]
    first_word: int = 0

    @property
    def written(self) -> tuple[int, ...]:
        operation = self.operation
        return self.slots[-len(operation.sizes) if isinstance(operation, Launch) else -1 :]


class Fragment:
    """What one call comes to. Its slots from `given` on are temporaries.

    There is one object for equal fragments, so that comparing them is cheap.
    """

    def __init__(self, uses: tuple[Use, ...], given: int, words: int) -> None:
        self.uses, self.given, self.words, self.size = uses, given, words, len(uses)
        self.temporaries = max(given, *(1 + max(use.slots) for use in uses)) - given
        self.seconds = sum(x.seconds for x, _, _ in uses if isinstance(x, Product))


_fragments: weakref.WeakValueDictionary[object, Fragment] = weakref.WeakValueDictionary()


def fragment_of(uses: tuple[Use, ...], given: int, words: int) -> Fragment:
    key = uses, given, words
    return _fragments.get(key) or _fragments.setdefault(key, Fragment(*key))


def joined(fragments: Iterable[Fragment], slots: Sequence[int], count: int) -> tuple[Use, ...]:
    """`slots` has those of each fragment in turn. Temporaries get new ones, from `count` on."""
    uses: list[Use] = []
    taken = words = 0
    for fragment in fragments:
        own = [*slots[taken : taken + fragment.given], *range(count, count + fragment.temporaries)]
        for operation, places, first_word in fragment.uses:
            uses.append(Use(operation, tuple([own[x] for x in places]), words + first_word))
        taken, count = taken + fragment.given, count + fragment.temporaries
        words += fragment.words
    return tuple(uses)
