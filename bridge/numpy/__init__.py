"""NumPy's namespace, whose new arrays are `bridge.Array`s. Where no kernels load, it is NumPy."""

import sys
from typing import TYPE_CHECKING

import numpy

from bridge.numpy import _wrapping

if TYPE_CHECKING:
    from numpy import *  # noqa: F403
elif _wrapping.is_possible():
    from bridge.array.array import Array
    from bridge.numpy import _makers, _standard

    ndarray, vectorize = Array, _makers.vectorize
    c_, mgrid, ogrid, r_ = map(_makers.Indexed, (numpy.c_, numpy.mgrid, numpy.ogrid, numpy.r_))
    __array_namespace_info__ = _makers.NamespaceInfo
    _for_array_api = _standard.Standard(sys.modules[__name__])
    _wrapping.namespace(numpy, globals())
    sys.meta_path.append(_wrapping.Submodules())
else:
    sys.modules[__name__] = numpy
    sys.modules.update({f"{__name__}.{x}": getattr(numpy, x) for x in ("fft", "linalg", "random")})
