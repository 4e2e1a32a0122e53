"""The family as a whole: turning it on and off, and scikit-learn on top of it."""

import ctypes

import numpy as np
import pytest
from pyodide.code import run_js
from scipy import fft, linalg, ndimage, signal
from scipy.linalg import cython_lapack
from sklearn import cluster, decomposition, gaussian_process, neighbors

import bridge
from bridge.patch import sites
from tests.blas_calls import numbers, tame

a, points = tame(260, "d"), np.ascontiguousarray(numbers((900, 120), "d"))
WORK = {
    "scipy.dgetrf": lambda: linalg.solve(a, a[0]),
    "scipy.fft": lambda: fft.rfft2(a),
    "scipy.ndimage.correlate1d": lambda: ndimage.sobel(a),
    "scipy.signal.convolve2d": lambda: signal.convolve2d(a, a[:5, :5]),
}


def run_all():
    return [work().tobytes() for work in WORK.values()]


def test_every_hook_is_live():
    with bridge.install():
        hooks = bridge.info().hooks
    assert set(hooks.values()) == {"live"}
    assert {"scipy.linalg zhpr2", "scipy.linalg.solve", "scipy.fft backend"} <= hooks.keys()


def test_it_is_a_family_of_its_own():
    expected = run_all()
    with bridge.install(only="scipy"), bridge.profile() as seen:
        assert run_all() != expected
    assert WORK.keys() <= seen.loops.keys()
    assert all(name.startswith("scipy.") for name in seen.loops)
    assert "scipy.dgetrf" in str(seen)
    with bridge.install():
        for options in ({"only": "sort"}, {"backend": "numpy"}):
            with bridge.install(**options), bridge.profile() as seen:
                assert run_all() == expected
            assert not seen.loops


def test_uninstall_restores_every_slot():
    import pyodide_js

    watch = run_js("""({wasmTable: table}) => {
        const before = Array.from({length: table.length}, (_, slot) => table.get(slot));
        return () => before.filter((each, slot) => each !== table.get(slot)).length;
    }""")
    expected, changed = run_all(), watch(pyodide_js._module)
    bridge.install()
    assert changed() > 600
    bridge.uninstall()
    assert changed() == 0
    assert run_all() == expected


def test_lapack_from_cython():
    getrf = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 6)
    lu, pivots, (side, info) = a.copy("F"), np.empty(260, "i"), np.array([[260], [9]], "i")
    with bridge.install(), bridge.profile() as seen:
        function = getrf(sites.pointer_in(cython_lapack.__pyx_capi__["dgetrf"]))
        function(*[x.ctypes.data for x in (side, side, lu, side, pivots, info)])
    assert "scipy.dgetrf" in seen.loops and info == 0
    np.testing.assert_allclose(lu, linalg.lu_factor(a)[0], 0, 1e-14)


@pytest.mark.filterwarnings("ignore:JsProxy.as_object_map")
@pytest.mark.parametrize(
    ("loop", "call"),
    [
        ("dgemm", lambda: decomposition.PCA(svd_solver="full").fit(points).singular_values_),
        (
            "dgemm",
            lambda: cluster.KMeans(9, init=points[:9], n_init=1).fit(points).cluster_centers_,
        ),
        (
            "dgemm",
            lambda: neighbors.NearestNeighbors(algorithm="brute").fit(points).kneighbors()[0],
        ),
        (
            "dpotrf",
            lambda: (
                gaussian_process.GaussianProcessRegressor(optimizer=None)
                .fit(points / 9, points[:, 0])
                .alpha_
            ),
        ),
    ],
    ids=["PCA", "k-means", "neighbours", "Gaussian process"],
)
def test_scikit_learn(loop, call):
    with bridge.install(only="scipy"), bridge.profile() as seen:
        result = call()
    assert f"scipy.{loop}" in seen.loops
    np.testing.assert_allclose(result, call(), 1e-9, 1e-9)
