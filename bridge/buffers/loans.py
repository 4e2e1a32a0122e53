"""The memory that is on loan to JavaScript, and which loan holds a given range of bytes."""

import heapq
import itertools
from typing import NamedTuple

from bridge.buffers.stand_in import StandIn
from bridge.core import counters
from bridge.core.dtypes import NDArray


class Loan(NamedTuple):
    """What a live share keeps alive, and where its bytes are."""

    array: NDArray
    start: int
    end: int
    stand_in: StandIn | None


loans: dict[int, Loan] = {}
loan_numbers = itertools.count(1)
counters.gauges["live_shares"] = loans.__len__


def end_loan(number: int) -> None:
    """Every release ends here, from Python, JavaScript or its collector. Twice is harmless."""
    loan = loans.pop(number, None)
    if loan is not None and loan.stand_in is not None:
        loan.stand_in.write_back()


_FIRST_LEAF = 2**32


class _Tree:
    """A sparse segment tree with a leaf for each address; node n has the children 2n and 2n + 1.

    A loan that has ended stays until a search meets it.
    """

    def __init__(self) -> None:
        # The furthest end of the loans that start under each node.
        self._reach: dict[int, int] = {}
        # For each leaf, a heap of (-end, number).
        self._starting: dict[int, list[tuple[int, int]]] = {}

    def add(self, number: int, loan: Loan) -> None:
        node = _FIRST_LEAF + loan.start
        heapq.heappush(self._starting.setdefault(node, []), (-loan.end, number))
        while node and self._reach.get(node, -1) < loan.end:
            self._reach[node] = loan.end
            node //= 2

    def find(self, start: int, end: int) -> Loan | None:
        while leaf := self._nearest_leaf(start, end):
            if loan := loans.get(self._starting[leaf][0][1]):
                return loan
            self._drop_longest(leaf)
        return None

    def _nearest_leaf(self, start: int, end: int) -> int | None:
        """The last leaf up to `start` that reaches `end`."""
        reach, node = self._reach.get, _FIRST_LEAF + start
        if reach(1, -1) < end:
            return None
        while reach(node, -1) < end:
            # To the largest subtree that ends just before this one.
            node = node // (node & -node) - 1
            if not node:
                return None
        while node < _FIRST_LEAF:
            node = 2 * node + (reach(2 * node + 1, -1) >= end)
        return node

    def _drop_longest(self, node: int) -> None:
        rest = self._starting[node]
        heapq.heappop(rest)
        furthest = -rest[0][0] if rest else -1
        while node and self._reach[node] != furthest:
            self._reach[node] = furthest
            node, furthest = node // 2, max(furthest, self._reach.get(node ^ 1, -1))


class _Index:
    """It catches up with `loans` at each search, so that sharing pays nothing for it."""

    def __init__(self) -> None:
        self._read_only, self._writable = _Tree(), _Tree()
        self._built_at = self._seen = 0

    def find(self, start: int, end: int) -> Loan | None:
        now = next(loan_numbers)
        unseen: range | tuple[int, ...] = range(self._seen, now)
        # Starting afresh sheds the loans that have ended, and is rare enough to cost little.
        if now - self._built_at > 2 * len(loans) + 1000:
            self._read_only, self._writable = _Tree(), _Tree()
            # A copy, since a collected share leaves `loans` at any moment.
            self._built_at, unseen = now, tuple(loans)
        for number in unseen:
            if loan := loans.get(number):
                tree = self._writable if loan.array.flags.writeable else self._read_only
                tree.add(number, loan)
        self._seen = now
        # One array may be on loan twice; if either loan is read-only, JavaScript cannot say which.
        return self._read_only.find(start, end) or self._writable.find(start, end)


find_loan = _Index().find
