"""`numpy.linalg`, for Arrays."""

import numpy

from bridge.numpy import _wrapping

_wrapping.namespace(numpy.linalg, globals())
