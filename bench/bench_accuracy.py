"""How far the GPU's float32 functions are from the exact value, in units in the last place."""

import numpy as np
import pytest

import bridge

pytestmark = pytest.mark.usefixtures("gpu")

# Each function, and the range of its argument.
CASES = {
    "x / 3": (1e-3, 1e3),
    "np.sqrt(x)": (1e-3, 1e3),
    "np.log(x)": (1e-3, 1e3),
    "np.log2(x)": (1e-3, 1e3),
    "np.log1p(x)": (1e-6, 1e3),
    "np.tanh(x)": (1e-3, 10),
    "np.exp(x)": (1e-3, 88.7),
    "np.exp(-x)": (1e-3, 103),
    "np.exp2(x)": (1e-3, 127.9),
    "np.sin(x)": (1e-3, 1e30),
    "np.tan(x)": (1e-3, 1e30),
    "np.arctan(x)": (1e-3, 1e3),
    "np.arcsin(x)": (1e-3, 1),
    "np.arcsinh(x)": (1e-3, 1e6),
    "np.expm1(x)": (1e-6, 88),
    "np.sinh(x)": (1e-3, 89),
    "np.cosh(x)": (1e-3, 89),
    "np.cbrt(x)": (1e-9, 1e9),
    "x ** 3": (0.2, 8),
    "x ** 2.5": (0.2, 8),
    "x ** 40": (0.2, 8),
    "x ** -250": (0.71, 1.4),
    "x ** (x * 2)": (1e-3, 15),
}


@pytest.mark.parametrize("source", CASES)
def test_ulp(target, source):
    function, x = eval(f"lambda x: {source}"), np.geomspace(*CASES[source], 2**20).astype("f4")
    exact = function(x.astype("f8"))
    errors = abs(function(bridge.to_gpu(x)).numpy() - exact) / np.spacing(exact.astype("f4"))
    target("the greatest error", errors.max())
