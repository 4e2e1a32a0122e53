"""NumPy's namespace, whose new arrays are `bridge.Array`s. Where no kernels load, it is NumPy."""

import sys

import numpy

from bridge.numpy import _wrapping

if _wrapping.is_possible():
    from bridge.array.array import Array
    from bridge.numpy import _makers, fft, linalg, random  # noqa: F401

    ndarray, vectorize = Array, _makers.vectorize
    c_, mgrid, ogrid, r_ = map(_makers.Indexed, (numpy.c_, numpy.mgrid, numpy.ogrid, numpy.r_))
    _wrapping.namespace(numpy, globals())
else:
    sys.modules[__name__] = numpy
    sys.modules.update({f"{__name__}.{x}": getattr(numpy, x) for x in ("fft", "linalg", "random")})
