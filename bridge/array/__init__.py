"""Private: GPUArray. Importing this registers the NumPy functions that it implements."""

from bridge.array import creation as creation
from bridge.array import indexing as indexing
from bridge.array import joining as joining
from bridge.array import products as products
from bridge.array import reductions as reductions
from bridge.array import shapes as shapes
from bridge.array import ufuncs as ufuncs
