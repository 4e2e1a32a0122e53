"""NumPy's namespace, whose new arrays are `bridge.Array`s. Where no kernels load, it is NumPy."""

import sys

import numpy

from bridge.numpy import _wrapping

if _wrapping.is_possible():
    from bridge.array.array import Array as ndarray
    from bridge.numpy import fft as fft
    from bridge.numpy import linalg as linalg
    from bridge.numpy import random as random
    from bridge.numpy._makers import c_, mgrid, ogrid, r_, vectorize

    _wrapping.namespace(numpy, globals())
else:
    sys.modules[__name__] = numpy
    sys.modules.update({f"{__name__}.{x}": getattr(numpy, x) for x in ("fft", "linalg", "random")})
