"""The table of hooks, with one module for each family."""

from bridge.patch.families import convolve, elementwise, linalg, products, reductions, sort

ROWS = [
    *products.ROWS,
    *linalg.ROWS,
    *elementwise.ROWS,
    *reductions.ROWS,
    *sort.ROWS,
    *convolve.ROWS,
]
