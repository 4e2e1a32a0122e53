"""Private: one module for each family of NumPy's functions. Importing this registers them."""

from bridge.array.functions import (
    creation, floats, indexing, joining, linalg, matrices, products, reductions, scans, shapes,
    sorting, ufuncs, unbuffered,
)  # fmt: skip
