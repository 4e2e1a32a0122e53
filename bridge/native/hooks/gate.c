// The kernel for SciPy's functions in C. It keeps small calls from a handler, which does the rest.
#include "arguments.h"

// Of an array, or of one that a tuple starts with. Else 0.
INLINE double size_in(PyObject *value) {
  if (value->type == &PyTuple_Type && PyTuple_Size(value)) value = PyTuple_GetItem(value, 0);
  return as_array(value) ? size_of((Array *)value) : 0;
}

// The bits of the row's parameter are the places of the arguments whose sizes multiply to the work.
// The handler gives NotImplemented to leave the call alone.
static PyObject *when_large(const Call *call, const Rules *rules) {
  const Arguments *given = &call->given;
  double work = 1;
  for (size_t place = 0, places = call->hook->parameter; places; place++, places >>= 1)
    if (places & 1) work *= place < given->count ? size_in(given->args[place]) : 0;
  if (work < call->hook->min_size && watching != PROBING) return PASS_ON;
  PyObject *result = call_with(call->hook->handler, given);
  if (result != &_Py_NotImplementedStruct) return result;
  // A probe must show the handler's own answer.
  call->hook->was_offered = false;
  return Py_DecRef(result), PASS_ON;
}

const Kernel gate_kernels[] = {{"when large", when_large}, {NULL}};

// What scipy.fft's backend does until it is hooked.
static PyObject *decline(PyObject *self, PyObject *const *args, size_t count) { return Py_BuildValue("O", &_Py_NotImplementedStruct); }

PyMethodDef gate_functions[] = {{"decline", decline, METH_FASTCALL}, {NULL}};
