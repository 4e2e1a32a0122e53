"""The table of hooks, with a module for each kind."""

from bridge.patch.families import (
    casts,
    convolve,
    elementwise,
    fft,
    indexing,
    linalg,
    products,
    random,
    reductions,
    scipy,
    sort,
)

ROWS = [
    *products.ROWS,
    *linalg.ROWS,
    *elementwise.ROWS,
    *casts.ROWS,
    *reductions.ROWS,
    *sort.ROWS,
    *convolve.ROWS,
    *indexing.ROWS,
]
AWAITED = [fft.AWAITED, random.AWAITED, *scipy.AWAITED]
