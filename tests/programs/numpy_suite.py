"""Run NumPy's own tests of an area under each backend that is named.

The first argument is `products`, `loops`, `linalg`, or `others` for casts, indexing, FFTs and
draws. The hooks take calls of every size, since these tests use small arrays.
A library is named as in tests/libraries.py.
`webgpu/float32` spares a software GPU the thousands of float64 products.
Fails if a test that does not pass ends differently on stock NumPy, or if our kernels did not run.
"""

import contextlib
import io
import itertools
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pyodide.ffi import run_sync

import bridge
from bridge.core.backends import registry
from bridge.patch import families
from bridge.routing import costs
from tests import libraries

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


def name_of(backend):
    return re.split("[:/]", backend)[0]


def is_selected(item):
    classes = SELECTION[item.path.relative_to(NUMPY).as_posix()].split()
    name = item.cls.__name__ if item.cls else ""
    # In NumPy 2.2 its endless recursion overflows JavaScript's stack, on stock too.
    if item.name == "test_to_bool_scalar":
        return False
    if name == "TestMethods" and AREA == "products":
        return "dot" in item.name or "matmul" in item.name or "arr_mult" in item.name
    return not classes or name.startswith(tuple(classes))


class Passes:
    """Runs each selected test once for each backend, so that NumPy's files are collected once."""

    def __init__(self, backends):
        self.outcomes = {backend: {} for backend in [*backends, "stock"]}
        self.calls = {backend: Counter() for backend in backends}
        self.loops = Counter()
        self.failures = {}
        self.backend = "stock"

    def pytest_collection_modifyitems(self, items):
        items[:] = filter(is_selected, items)

    def needs_stock(self, item):
        return any(self.outcomes[name].get(item.nodeid) != "passed" for name in self.calls)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        for backend in self.outcomes:
            self.backend = backend
            if backend == "webgpu/float32":
                registry["webgpu"].dtypes = (np.dtype("f4"),)
            if ":" in backend:
                run_sync(libraries.use(backend))
            items = [x for x in session.items if backend != "stock" or self.needs_stock(x)]
            for item, following in itertools.pairwise([*items, None]):
                item._initrequest()
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        if self.backend == "stock":
            return (yield)
        name = name_of(self.backend)
        with bridge.install(name, min_flops=0), bridge.profile() as seen:
            try:
                return (yield)
            finally:
                self.calls[self.backend].update(call.backend for call in seen.calls)
                self.loops.update(list(seen.loops))

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.outcomes[self.backend][report.nodeid] = report.outcome
            self.failures[self.backend, report.nodeid] = report.longreprtext


def main(backends):
    passes = Passes(backends)
    flags = ["-q", "--tb=short", "-p", "no:faulthandler", "-p", "no:cacheprovider", "--capture=sys"]
    files = [str(NUMPY / file) for file in SELECTION]
    with contextlib.redirect_stdout(io.StringIO()) as log:
        pytest.main([*flags, "--assert=plain", "--rootdir", str(NUMPY), *files], plugins=[passes])
    stock = passes.outcomes["stock"]
    print("the others, on stock:", dict(Counter(stock.values())))
    print("tests that ran each loop:", dict(passes.loops))
    for backend in backends:
        outcomes = passes.outcomes[backend]
        print(
            f"{backend}:", dict(Counter(outcomes.values())), "calls:", dict(passes.calls[backend])
        )
        differing = [test for test in stock if outcomes.get(test) != stock[test]]
        for test in differing:
            print(test, passes.failures.get((backend, test)), sep="\n")
        assert not differing
        assert list(outcomes.values()).count("passed") > 300, log.getvalue()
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
