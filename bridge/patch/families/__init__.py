"""The table of hooks, with one module for each family."""

from bridge.patch.families import products

ROWS = [*products.ROWS]
