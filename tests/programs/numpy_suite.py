"""Run NumPy's own tests of an area under each backend that is named.

The first argument is `products`, `loops`, `linalg`, or `others` for casts, indexing, FFTs and
draws. The hooks take calls of every size, since these tests use small arrays.
A library is named as in tests/libraries.py.
`webgpu/float32` spares a software GPU the thousands of float64 products.
Fails if a test that does not pass ends differently on stock NumPy, or if our kernels did not run.
"""

import sys
from pathlib import Path

import numpy as np

from bridge.patch import families
from bridge.routing import costs
from tests.passes import Passes, name_of

PRODUCTS = {
    "_core/tests/test_multiarray.py": "TestDot TestInner TestMatmul TestMethods",
    "_core/tests/test_einsum.py": "",
    "_core/tests/test_numeric.py": "TestTensordot",
    "linalg/tests/test_linalg.py": "TestMultiDot TestMatrixPower",
    "lib/tests/test_function_base.py": "TestCov",
    "matrixlib/tests/test_defmatrix.py": "",
}
LOOPS = {
    "_core/tests/test_umath.py": "",
    "_core/tests/test_umath_complex.py": "",
    "_core/tests/test_ufunc.py": "",
    "_core/tests/test_multiarray.py": "TestMethods TestArg TestMinMax TestStats TestClip TestVdot",
    "_core/tests/test_numeric.py": "TestClip TestCorrelate TestConvolve TestStdVar TestBoolCmp",
    "lib/tests/test_function_base.py": "TestMedian TestUnique",
}
OTHERS = {
    "_core/tests/test_half.py": "",
    "_core/tests/test_indexing.py": "TestIndexing TestBroadcast TestBoolean TestFancy TestSub",
    "_core/tests/test_item_selection.py": "",
    "_core/tests/test_multiarray.py": "TestTake TestRepeat TestFancy TestBool TestConversion",
    "_core/tests/test_casting_unittests.py": "",
    "lib/tests/test_function_base.py": "TestInterp TestDigitize TestAngle",
    "lib/tests/test_histograms.py": "",
    "fft/tests/test_pocketfft.py": "",
    "random/tests/test_smoke.py": "TestPCG64 TestDefaultRNG",
    "random/tests/test_randomstate.py": "TestRandint TestRandomDist TestSetState",
}
LINALG = {"linalg/tests/test_linalg.py": "", "linalg/tests/test_regression.py": ""}
AREA, *BACKENDS = sys.argv[1:]
SELECTION = {"products": PRODUCTS, "loops": LOOPS, "linalg": LINALG, "others": OTHERS}[AREA]
NUMPY = Path(np.__file__).parent


def is_selected(item):
    classes = SELECTION[item.path.relative_to(NUMPY).as_posix()].split()
    name = item.cls.__name__ if item.cls else ""
    # In NumPy 2.2 its endless recursion overflows JavaScript's stack, on stock too.
    if item.name == "test_to_bool_scalar":
        return False
    if name == "TestMethods" and AREA == "products":
        return "dot" in item.name or "matmul" in item.name or "arr_mult" in item.name
    return not classes or name.startswith(tuple(classes))


def main(backends):
    passes = Passes(backends, is_selected)
    passes.check(NUMPY, SELECTION)
    for backend in backends:
        assert AREA != "products" or passes.calls[backend][name_of(backend)] > 100
    expected = {"products": [], "loops": ["exp", "add.reduce", "argmax", "sort", "partition"]}
    expected["others"] = "getitem setitem take repeat interp fft.irfft random.integers".split()
    assert passes.loops.keys() >= set(expected.get(AREA, ["linalg.svd", "linalg.eig", "linalg.qr"]))


# One test asks for the very arrangement that NumPy's partition gives to 17 numbers. A reduction
# of short rows needs more than one.
families.ROWS[:] = [
    row
    if row.name == "partition"
    else row._replace(
        min_size=3 if row.name == "ufunc.reduce" else 1,
        parameter=1 if "sort" in row.name else row.parameter,
    )
    for row in families.ROWS
]
costs.MIN_DRAWS = costs.MIN_LEGACY_DRAWS = 1
main(BACKENDS)
