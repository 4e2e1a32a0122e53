// The kernel of the convolve family. It keeps small calls from Python, which does the rest.
#include "hooks.h"

INLINE double length_of(PyObject *object) {
  if (object->type != bound.ndarray) return sequence_length(object);
  return ((Array *)object)->ndim == 1 ? ((Array *)object)->shape[0] : 0;
}

// The row's parameter is the fewest taps, and results, that are worth it.
static PyObject *on_correlate(const Call *call, const Rules *rules) {
  const Arguments *given = &call->given;
  if (given->count != 3 || given->keywords) return PASS_ON;
  double first = length_of(given->args[0]), second = length_of(given->args[1]);
  double taps = first < second ? first : second, outputs = first + second - taps;
  PyObject *mode = given->args[2];
  if (taps < call->hook->parameter || mode->type != &PyUnicode_Type) return PASS_ON;
  if (PyUnicode_CompareWithASCIIString(mode, "valid") == 0) outputs -= taps - 1;
  if (outputs < call->hook->parameter || taps * outputs < call->hook->min_size) return PASS_ON;
  PyObject *result = call_with(call->hook->handler, given);
  return result == &_Py_NoneStruct ? Py_DecRef(result), PASS_ON : result;
}

const Kernel convolution_kernels[] = {{"correlate", on_correlate}, {NULL}};
