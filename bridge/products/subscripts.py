"""einsum's grammar: subscripts and sublists."""

import operator
import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bridge.core.dtypes import Shape
from bridge.products.contraction import Contraction, Labels, Malformed, contract

# In the order that sublists number them, which is also the order of an implicit output.
LETTERS = string.ascii_uppercase + string.ascii_lowercase


def split_arguments(args: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, from either way of calling einsum."""
    if not args:
        raise Malformed
    if isinstance(args[0], str):
        return args[0], args[1:]
    if isinstance(args[0], bytes):
        return args[0].decode("latin-1"), args[1:]
    paired = len(args) // 2 * 2
    subscripts = ",".join(map(_spell, args[1:paired:2]))
    if paired < len(args):
        subscripts += "->" + _spell(args[-1])
    return subscripts, args[0:paired:2]


def _spell(sublist: Any) -> str:
    # An iterator would be spent by the time NumPy got to see it.
    if not hasattr(sublist, "__len__"):
        raise Malformed
    try:
        return "".join("..." if item is Ellipsis else _letter(item) for item in sublist)
    except TypeError:
        raise Malformed from None


def _letter(item: Any) -> str:
    if isinstance(item, bool) or not 0 <= operator.index(item) < len(LETTERS):
        raise Malformed
    return LETTERS[operator.index(item)]


def _split_term(term: str) -> tuple[Labels, bool, Labels]:
    """The labels before the ellipsis, whether there is one, and those after it."""
    match = re.fullmatch(r"([A-Za-z ]*)(\.\.\.)?([A-Za-z ]*)", term)
    if match is None:
        raise Malformed
    before, after = (tuple(map(LETTERS.index, match[i].replace(" ", ""))) for i in (1, 3))
    return before, bool(match[2]), after


def _ellipsis(ndim: int) -> Labels:
    """Negative labels, counted from the right as broadcasting counts axes."""
    return tuple(range(-ndim, 0))


def of_einsum(subscripts: str, shapes: Sequence[Shape]) -> Contraction:
    left, arrow, right = subscripts.partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise Malformed
    inputs = []
    widest = 0
    for term, shape in zip(terms, shapes, strict=True):
        before, has_ellipsis, after = _split_term(term)
        spare = len(shape) - len(before) - len(after)
        if spare < 0 or (spare and not has_ellipsis):
            raise Malformed
        widest = max(widest, spare)
        inputs.append((*before, *_ellipsis(spare), *after))
    uses = Counter(label for labels in inputs for label in labels if label >= 0)
    if not arrow:
        once = sorted(label for label, count in uses.items() if count == 1)
        return contract(inputs, (*_ellipsis(widest), *once), shapes)
    before, has_ellipsis, after = _split_term(right)
    named = before + after
    if len(set(named)) < len(named) or not uses.keys() >= set(named):
        raise Malformed
    if widest and not has_ellipsis:
        raise Malformed
    return contract(inputs, (*before, *_ellipsis(widest), *after), shapes)
