"""The hooks for sorting. They are ndarray's methods, which NumPy's functions call."""

import numpy as np

from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.routing import costs
from bridge.routing.policy import Family


def _row(name: str, *arguments: int) -> Row:
    def probe() -> object:
        values = np.array([2.0, 1.0])
        positions = getattr(values, name)(*arguments)
        return values if positions is None else positions

    site = sites.method(lambda: getattr(np.ndarray, name))
    least = costs.MIN_SORTED_LENGTH, costs.MIN_SORTED_SIZE
    return Row(name, Family.SORT, site, name, probe, *least, op=name)


ROWS = [_row("sort"), _row("argsort"), _row("partition", 0)]
