# A Gaussian process: fit a noisy sine, and say how sure the fit is.
import numpy as np

rng = np.random.default_rng(0)
x = rng.uniform(-5, 5, 700)
y = np.sin(x) + 0.1 * rng.standard_normal(x.size)
asked = np.linspace(-6, 6, 7)


def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (a[:, None] - b) ** 2)


lower = np.linalg.cholesky(kernel(x, x) + 0.01 * np.eye(x.size))
solved = np.linalg.solve(lower, np.column_stack([y, kernel(x, asked)]))
mean = solved[:, 0] @ solved[:, 1:]
spread = np.sqrt(1 - (solved[:, 1:] ** 2).sum(0))

for at, value, doubt in zip(asked, mean, spread, strict=True):
    print(f"sin({at:2.0f}) = {np.sin(at):5.2f}, fitted {value:5.2f} ± {doubt:.2f}")
