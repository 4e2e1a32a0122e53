"""The hooks for index arrays, masks and searches. That of `add.at` is in elementwise.py."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.patch.sites import Convention, Site
from bridge.routing import costs
from bridge.routing.policy import Family


def _probe(call: Callable[[Any, Any], Any]) -> Any:
    indices = np.arange(costs.MIN_INDEXED)[::-1] * 5 % 7
    result = call(values := np.arange(7.0), indices)
    return values if result is None else result


def _row(name: str, site: Site, call: Callable[[Any, Any], Any]) -> Row:
    probe = functools.partial(_probe, call)
    return Row(name, Family.INDEXING, site, name, probe, min_size=costs.MIN_INDEXED, op=name)


def _method(name: str, call: Callable[[Any, Any], Any]) -> Row:
    return _row(name, sites.method(lambda: getattr(np.ndarray, name)), call)


ROWS = [
    _row("getitem", sites.subscript(Convention.GETTER), operator.getitem),
    _row("setitem", sites.subscript(Convention.SETTER), lambda x, i: operator.setitem(x, i, i / 2)),
    _method("take", np.take),
    _method("repeat", lambda x, i: x.repeat(len(i))),
    _method("searchsorted", lambda x, i: x.searchsorted(i / 2)),
    _row("interp", sites.method(lambda: sites.core().interp), lambda x, i: np.interp(i / 2, x, x)),
]
