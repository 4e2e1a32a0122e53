"""The hooks for large draws. The other legacy functions, such as `randn`, call these methods."""

import functools
import sys
from typing import Any

from bridge.patch import hooks, sites
from bridge.patch.hooks import Awaited, Row
from bridge.routing import costs
from bridge.routing.policy import Family


@functools.cache
def _source() -> Any:
    return sys.modules["numpy.random"].PCG64(0)


def _draw(name: str, /, *args: Any, **kwargs: Any) -> Any:
    from bridge.patch import draws

    with hooks.loading(name):
        if draws.keeps_the_stream(name):
            return draws.draw(name, *args, **kwargs)
        hooks.status[name] = f"{hooks.LEFT_OUT}: this NumPy draws another stream"
    return None


def _row(owner: str, method: str, place_of_size: int) -> Row:
    name, kind = f"{owner}.{method}", getattr(sys.modules["numpy.random"], owner)
    is_legacy = owner == "RandomState"
    return Row(
        name,
        Family.RANDOM,
        sites.method(lambda: getattr(kind, method)),
        "draw",
        lambda: getattr(kind(_source()), method)(*range(place_of_size)),
        place_of_size,
        costs.MIN_LEGACY_DRAWS if is_legacy else costs.MIN_DRAWS,
        f"random.{method}",
        functools.partial(_draw, name),
        needs="numpy.random",
        compares=False,
    )


@functools.cache
def _rows() -> list[Row]:
    """With the place of `size` among each method's arguments."""
    shared = {"standard_normal": 0, "uniform": 2, "normal": 2}
    methods = {
        "Generator": shared | {"random": 0, "exponential": 1, "integers": 2},
        "RandomState": shared | {"random_sample": 0, "randint": 2},
    }
    return [_row(owner, *method) for owner in methods for method in methods[owner].items()]


AWAITED = Awaited("numpy.random", Family.RANDOM, _rows)
