"""Private: one module for each family of NumPy's functions. Importing this registers them."""

from bridge.array.functions import creation as creation
from bridge.array.functions import floats as floats
from bridge.array.functions import indexing as indexing
from bridge.array.functions import joining as joining
from bridge.array.functions import linalg as linalg
from bridge.array.functions import matrices as matrices
from bridge.array.functions import products as products
from bridge.array.functions import reductions as reductions
from bridge.array.functions import scans as scans
from bridge.array.functions import shapes as shapes
from bridge.array.functions import sorting as sorting
from bridge.array.functions import ufuncs as ufuncs
from bridge.array.functions import unbuffered as unbuffered
