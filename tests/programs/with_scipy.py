"""SciPy and scikit-learn give stock's answers under `install()`."""

import numpy as np
from scipy import fft, linalg, ndimage, signal
from sklearn import cluster, decomposition, linear_model, neighbors

import bridge

rng = np.random.default_rng(0)
a, points = rng.standard_normal((120, 120)), rng.standard_normal((400, 6)) * np.arange(1, 7)
definite = a @ a.T + np.eye(120)
CALLS = {
    "solve": lambda: linalg.solve(a, a[0]),
    "cholesky": lambda: linalg.cholesky(definite),
    "eigh": lambda: linalg.eigh(definite)[0],
    "svd": lambda: linalg.svd(a)[1],
    "expm": lambda: linalg.expm(a / 20),
    "fft": lambda: fft.rfft2(a),
    "gaussian_filter": lambda: ndimage.gaussian_filter(a, 2),
    "convolve2d": lambda: signal.convolve2d(a, a[:3, :3]),
    "PCA": lambda: decomposition.PCA(3).fit(points).explained_variance_,
    "k-means": lambda: cluster.KMeans(3, init=points[:3], n_init=1).fit(points).cluster_centers_,
    "Ridge": lambda: linear_model.Ridge().fit(points, points.sum(1)).coef_,
    "neighbours": lambda: neighbors.NearestNeighbors().fit(points).kneighbors()[0],
}
np.testing.assert_allclose(a @ CALLS["solve"](), a[0], atol=1e-9)
for name, call in CALLS.items():
    expected = call()
    with bridge.install():
        np.testing.assert_allclose(call(), expected, 1e-9, 1e-9, err_msg=name)
print(f"{len(CALLS)} calls agree")
