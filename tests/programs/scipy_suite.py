"""Run the tests of a part of SciPy or scikit-learn, such as `scipy/linalg`, under `install()`.

After `--any-size`, the hooks also take the small calls that these tests mostly make.
Fails if a test that does not pass ends differently on stock, or if our kernels did not run.
"""

import site
import sys
from pathlib import Path

from bridge.patch.scipy import tiling
from bridge.routing import costs
from tests.passes import Passes

PART, *OPTIONS = sys.argv[1:]
LOOPS = {
    "scipy/linalg": "dgemm sgetrf zpotrf",
    "scipy/fft": "fft",
    "scipy/ndimage": "ndimage.correlate1d ndimage.uniform_filter1d ndimage.correlate",
    "scipy/signal": "signal.convolve2d signal.correlate",
}
if "--any-size" in OPTIONS:
    costs.MIN_BLAS_COLUMN = costs.MIN_BLAS_WORK = costs.MIN_FACTORED_SIDE = 0
    costs.MIN_FILTERED_SIZE = costs.MIN_FILTER_WORK = tiling.MIN_LINE = 1
    tiling.MIN_AVERAGED_LINES = 1, 1
    # Two of signal's tests want the same bits from a transform that we take and one that we leave.
    if PART != "scipy/signal":
        costs.MIN_TRANSFORMED_SIZE = 1

package, _, folder = PART.partition("/")
passes = Passes(["simd"], lambda item: not item.get_closest_marker("slow"))
passes.check(Path(site.getsitepackages()[0], package), [folder])
expected = LOOPS.get(PART, "dgemm").split() if "--any-size" in OPTIONS else []
assert passes.loops.keys() >= {f"scipy.{name}" for name in expected}
