"""`with_scipy.py before|after [version]` installs at that point of SciPy's import.

All answers must be stock's. It prints the self-test's outcome and the hooks that were left out.
With `version`, SciPy says that it is a later one.
"""

import json
import sys

import numpy as np

import bridge
from bridge.core.native import stock
from playground import self_test

if "before" in sys.argv:
    bridge.install()

from tests import blas_calls

if "version" in sys.argv:
    sys.modules["scipy"].__version__ = "2.0.0"
bridge.install()

routed = set()
for name, call in [
    *blas_calls.on_vectors("d", 131, 101, 65),
    *blas_calls.on_matrices("d", 37, 41, 43),
    *blas_calls.factoring("d", 97, 53),
]:
    with bridge.profile() as seen:
        result = call()
    routed |= {name} if f"scipy.{name}" in seen.loops else set()
    for ours, theirs in zip(
        *[x if type(x) is tuple else [x] for x in (result, stock(call))], strict=True
    ):
        np.testing.assert_allclose(ours, theirs, 0, 1e-11, err_msg=name)

outcome = (await self_test.run_all())["scipy"]
left_out = {name: why for name, why in bridge.info().hooks.items() if why != "live"}
assert all(name in str(bridge.info()) for name in left_out)
print(json.dumps({"self-test": outcome, "left out": left_out, "routed": sorted(routed)}))
