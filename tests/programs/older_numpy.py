"""On native CPython: every module imports, and plans give this NumPy's own results.

NumPy itself multiplies each step of a plan, so this tries all but the hooks and the kernels.
"""

import importlib
import pkgutil

import numpy as np

import bridge
from bridge.core.backends import Declined, registry
from bridge.core.waiting import block_on
from bridge.routing.policy import Policy
from bridge.routing.router import Router
from bridge.routing.rules import Kept
from tests import drawing

for module in pkgutil.walk_packages(bridge.__path__, "bridge."):
    importlib.import_module(module.name)
steps = []


def hand_back(product):
    steps.append(product.geometry)
    raise Declined("native", "There are no kernels here.")
    yield


registry["simd"].absence, registry["simd"].run = lambda: None, hand_back
router = Router(Policy("simd", 0, 0))
for seed in range(5000):
    call = drawing.draw(seed)

    def planned(*args, name=call.name, **kwargs):
        verdict = router.decide(name, args, kwargs, has_loops=False)
        if type(verdict) is not Kept:
            verdict = block_on(router.carry_out(verdict))
        return getattr(np, name)(*args, **kwargs) if type(verdict) is Kept else verdict

    expected = drawing.outcome(drawing.draw(seed))
    drawing.assert_same(drawing.outcome(call, planned), expected, (seed, call))
assert len(steps) > 1000
print(f"bridge {bridge.__version__} planned {len(steps)} steps on NumPy {np.__version__}")
