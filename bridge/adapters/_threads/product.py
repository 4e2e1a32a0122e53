"""One product on the workers: a private copy of the operands, and the wait for the tiles."""

import contextlib
import functools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from bridge.adapters._threads.cutting import Cut, is_transposed, shares_of
from bridge.core import native
from bridge.core.backends import Declined
from bridge.core.counters import counted, totals
from bridge.core.dtypes import NDArray
from bridge.core.waiting import Steps
from bridge.products.normal_form import Product
from bridge.products.stacks import as_stacks, with_values


def _empty_like(stack: NDArray) -> NDArray:
    """Dense, with its matrices lying the same way round."""
    if is_transposed(stack):
        return np.empty(stack.mT.shape, stack.dtype).mT
    return np.empty(stack.shape, stack.dtype)


def _is_dense(stack: NDArray) -> bool:
    return bool((stack.mT if is_transposed(stack) else stack).flags.c_contiguous)


def _copied(stack: NDArray) -> NDArray:
    copy = _empty_like(stack)
    copy[...] = stack
    return counted(copy)


@functools.lru_cache(maxsize=64)
def _shares_as_json(plan: Cut, transposed: tuple[bool, ...]) -> str:
    return json.dumps(shares_of(plan, transposed))


@contextlib.contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise Declined("out-of-memory", "The heap has no room for the workers' copies.") from None


def multiply(pool: Any, product: Product, plan: Cut, most_workers: int) -> Steps[int]:
    with _needing_room():
        stacks, address = as_stacks(product, flat=True), native.load().address
        a, b = (x if _is_dense(x) else _copied(x) for x in (stacks.a, stacks.b))
        out = stacks.out if _is_dense(stacks.out) else _empty_like(stacks.out)
    shares = _shares_as_json(plan, tuple(map(is_transposed, (a, b, out))))
    job = pool.submit(shares, most_workers, *map(address, (a, b, out)))
    try:
        # The first tiles have left. The rest, and a redo, need what other tasks cannot change.
        with _needing_room():
            a, b = (_copied(x) if x is given else x for x, given in [(a, stacks.a), (b, stacks.b)])
        job.readFrom(address(a), address(b))
        failure = yield job.ended
    finally:
        # After this nothing touches the arrays, which may then be freed.
        pool.cancel(job)
        totals["bytes_copied"] += int(job.bytesCopied)
    if failure:
        declined = Declined(failure.code, failure.detail)
        declined.operands = with_values(product, a, b)
        raise declined
    if out is not stacks.out:
        stacks.out[...] = counted(out)
    stacks.deliver()
    return int(job.rounding)
