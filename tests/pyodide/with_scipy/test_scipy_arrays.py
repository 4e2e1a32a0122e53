"""scikit-learn and scipy.fft on Arrays. It needs a run of its own, to set the variable in time."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"

import re
from pathlib import Path

import numpy as np
import pytest
import sklearn
from scipy import fft
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from support import assert_matches, check_resident, placed

import bridge

pytestmark = pytest.mark.usefixtures("device")
rng = np.random.default_rng(0)
POINTS = rng.standard_normal((300, 12)) * np.linspace(1, 3, 12)
VALUES = POINTS @ rng.standard_normal(12)


@pytest.fixture(params="fd")
def dtype(request):
    return request.param


def check(model, dtype, targets, method, on_the_cpu):
    """`on_the_cpu` has all that leaves the GPU, as docs/scipy.md lists it."""

    def run(place):
        x, y = place(POINTS.astype(dtype)), place(targets)
        return getattr(sklearn.clone(model).fit(x, y), method)(x)

    expected = run(np.asarray)
    with sklearn.config_context(array_api_dispatch=True), bridge.profile() as seen:
        result = run(placed)
    assert_matches(result, expected, atol=1e4 * np.finfo(dtype).eps)
    fell_back = {call.op for call in seen.calls if call.reason == "fallback"}
    assert fell_back == (set(on_the_cpu) if result.device == "gpu" else set())


@pytest.mark.filterwarnings("ignore:linalg.* ran on the CPU")
@pytest.mark.parametrize(
    ("solver", "on_the_cpu"),
    [("covariance_eigh", "eigh"), ("full", "svd"), ("randomized", "qr svd")],
)
def test_pca(dtype, solver, on_the_cpu):
    model = PCA(3, svd_solver=solver, whiten=True, power_iteration_normalizer="QR", random_state=0)
    check(model, dtype, VALUES, "transform", [f"linalg.{x}" for x in on_the_cpu.split()])


@pytest.mark.filterwarnings("ignore:linalg.* ran on the CPU")
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_ridge(dtype, fit_intercept):
    model = Ridge(solver="svd", fit_intercept=fit_intercept)
    check(model, dtype, VALUES.astype(dtype), "predict", ["linalg.svd"])


@pytest.mark.filterwarnings("ignore:unique.* ran on the CPU")
@pytest.mark.parametrize("edges", [[0], [-3, 3]])
def test_logistic_regression(dtype, edges):
    model, labels = LogisticRegression(C=0.01, class_weight="balanced"), np.digitize(VALUES, edges)
    if sklearn.__version__ >= "1.9":
        return check(
            model, dtype, labels, "predict_proba", ["unique", "unique_inverse", "download"]
        )
    # This release has the model only for ndarrays, and converts Arrays while its support is off.
    x = POINTS.astype(dtype)
    result = sklearn.clone(model).fit(placed(x), placed(labels)).predict_proba(placed(x))
    return np.testing.assert_allclose(result, model.fit(x, labels).predict_proba(x), 0, 1e-5)


@pytest.mark.parametrize("stem", "fft ifft rfft irfft hfft ihfft".split())
def test_transforms(dtype, stem):
    x = POINTS[:16].astype(dtype)
    for name in (stem, f"{stem}2", f"{stem}n"):
        function = getattr(fft, name)
        check_resident(function, x, atol=20 * np.finfo(dtype).eps * abs(function(x)).max())


def test_a_cosine_transform_goes_through_the_cpu(dtype):
    x = POINTS[:16].astype(dtype)
    assert_matches(fft.dct(placed(x)), fft.dct(x))


@pytest.mark.filterwarnings("ignore:linalg.* ran on the CPU")
def test_the_manuals_examples():
    page = (Path(__file__).parents[3] / "docs/scipy.md").read_text()
    examples = re.findall(r"(?ms)^```python\n(.*?)^```", page)
    assert len(examples) == 2
    for code in examples:
        with sklearn.config_context():
            exec(code, {})
