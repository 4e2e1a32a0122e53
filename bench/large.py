"""Work at sizes that take one core a good part of a second. It needs only NumPy, or CuPy."""

import numpy as np

# For the programs of ordinary.py.
SIZES = {
    "fluid": {"n": 768},
    "n_body": {"n": 1500},
    "spectrogram": {"seconds": 150},
    "monte_carlo": {"paths": 120_000},
    "k_means": {"n": 250_000},
    "edge_filter": {"height": 3240, "width": 5760},
    "histograms": {"n": 3_000_000},
    "mandelbrot": {"side": 1000},
    "quantum_gates": {"qubits": 20},
    "heat": {"n": 1200},
    "cavity_flow": {"n": 512},
}


def _normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def stencil(n=1000, steps=100):
    start = _normal(n, n)

    def run():
        u = start.copy()
        for _ in range(steps):
            u[1:-1, 1:-1] = 0.2 * (
                u[1:-1, 1:-1] + u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
            )
        return u

    return run


def fft2(dtype, n=2048):
    real, imaginary = _normal(2, n, n)
    z = (real + 1j * imaginary).astype(dtype)
    return lambda: np.fft.fft2(z)


def cholesky(n=2000):
    a = _normal(n, n)
    a = a + a.T + 4 * n**0.5 * np.eye(n)
    return lambda: np.linalg.cholesky(a)


def solve(n=2000):
    a, b = _normal(n, n), _normal(n)
    return lambda: np.linalg.solve(a, b)


def gemm(n=2500, alpha=1.5, beta=1.2):
    a, b, c = _normal(3, n, n)
    return lambda: alpha * a @ b + beta * c


# Each makes its operands, and returns the call to time.
CASES = {
    "stencil": stencil,
    "fft2 complex64": lambda: fft2("c8"),
    "fft2 complex128": lambda: fft2("c16"),
    "cholesky": cholesky,
    "solve": solve,
    "gemm": gemm,
}
