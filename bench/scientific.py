"""The calls of bench_scipy.py, which the host times too.

python bench/scientific.py build/assets/native-scipy.json
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy import fft, linalg, ndimage, signal
from sklearn import cluster, decomposition, gaussian_process, neighbors
from workloads import definite, normal, seconds


def _matrices(dtype, least):
    square = partial(normal, (1000, 1000), dtype)
    return {
        f"solve {dtype}": (lambda: partial(linalg.solve, square(), normal(1000, dtype)), least),
        f"lu_factor {dtype}": (lambda: partial(linalg.lu_factor, square()), least),
        f"cholesky {dtype}": (
            lambda: partial(linalg.cholesky, definite(1000).astype(dtype)),
            least,
        ),
        f"qr {dtype}": (lambda: partial(linalg.qr, square()), least),
        f"expm {dtype}": (lambda: partial(linalg.expm, square() / 32), least),
        f"inv {dtype}": (lambda: partial(linalg.inv, square()), None),
        f"eigh {dtype}": (lambda: partial(linalg.eigh, square()), 1.5),
        f"svd {dtype}": (lambda: partial(linalg.svd, square()), 1.5),
    }


def _on_image(function, *arguments, dtype="f8", shape=(1000, 1000)):
    return lambda: partial(function, (abs(normal(shape)) * 60).astype(dtype), *arguments)


def _clouds(count, features):
    return normal((count, features)) + normal((32, features), seed=1)[np.arange(count) % 32] / 2


def _k_means(features, clusters):
    model = cluster.KMeans(clusters, n_init=1, max_iter=20, tol=0, random_state=0)
    return lambda: partial(model.fit, _clouds(20_000, features))


def _neighbours(features):
    def make():
        model = neighbors.NearestNeighbors(algorithm="brute").fit(_clouds(10_000, features))
        return partial(model.kneighbors, normal((2000, features)))

    return make


def _gaussian_process():
    points = normal((2500, 4))
    model = gaussian_process.GaussianProcessRegressor(alpha=1e-4, optimizer=None)
    known, asked = points[:1500], points[1500:]
    return lambda: model.fit(known, np.sin(known).sum(1)).predict(asked, return_std=True)


# By name: what makes the call, and the speed-up over stock that is its goal.
SCIENTIFIC = {
    **_matrices("float64", 2),
    **_matrices("float32", 3.5),
    "gaussian_filter, sigma 3": (_on_image(ndimage.gaussian_filter, 3), 3),
    "gaussian_filter, sigma 1": (_on_image(ndimage.gaussian_filter, 1), 3),
    "gaussian_filter, float32": (_on_image(ndimage.gaussian_filter, 3, dtype="f4"), 3),
    "gaussian_filter, RGB bytes": (
        _on_image(ndimage.gaussian_filter, (3, 3, 0), dtype="B", shape=(1000, 1000, 3)),
        3,
    ),
    "uniform_filter": (_on_image(ndimage.uniform_filter, 5), None),
    "sobel": (_on_image(ndimage.sobel), None),
    "ndimage.convolve, 5×5": (_on_image(ndimage.convolve, normal((5, 5))), None),
    "convolve2d, 5×5": (_on_image(signal.convolve2d, normal((5, 5))), None),
    "scipy.fft.fft2": (_on_image(fft.fft2, dtype="c16"), None),
    "scipy.fft.rfft2, float32": (_on_image(fft.rfft2, dtype="f4"), None),
    "PCA, 5000×500": (lambda: partial(decomposition.PCA().fit, _clouds(5000, 500)), 2),
    "PCA, 1500×400": (lambda: partial(decomposition.PCA().fit, _clouds(1500, 400)), 2),
    "k-means, 100 features": (_k_means(100, 64), 2),
    "k-means, 10 features": (_k_means(10, 8), 2),
    "neighbours, 100 features": (_neighbours(100), 2),
    "neighbours, 20 features": (_neighbours(20), 2),
    "Gaussian process": (_gaussian_process, 2),
}

if __name__ == "__main__":
    figures = {name: seconds(make()) for name, (make, _) in SCIENTIFIC.items()}
    Path(sys.argv[1]).write_text(json.dumps(figures))
