"""Private: one module for each family of NumPy's functions. Importing this registers them."""

from bridge.array.functions import (
    creation, floats, fourier, indexing, joining, linalg, matrices, products, reductions, sampled,
    scans, shapes, skipping, solving, sorting, statistics, ufuncs, unbuffered,
)  # fmt: skip
