// The kernel of the random family. It keeps small draws from Python, which does the rest.
#include "arguments.h"

INLINE double count_in(PyObject *size) {
  int overflow;
  if (size->type == &PyLong_Type) return PyLong_AsLongAndOverflow(size, &overflow);
  double count = sequence_length(size) > 0;
  for (Py_ssize_t i = 0; i < sequence_length(size); i++) {
    PyObject *length = sequence_item(size, i);
    count *= length->type == &PyLong_Type ? PyLong_AsLongAndOverflow(length, &overflow) : 0;
  }
  return count;
}

// The row's parameter is the place of `size` among the arguments.
static PyObject *on_draw(const Call *call, const Rules *rules) {
  const Arguments *given = &call->given;
  size_t place = call->hook->parameter;
  double count = place < given->count ? count_in(given->args[place]) : 0;
  PyObject *name, *value;
  for (Py_ssize_t at = 0; next_keyword(given, &at, &name, &value);)
    if (is_text(name, "size")) count = count_in(value);
  if (count < call->hook->min_size || watching == PROBING) return PASS_ON;
  PyObject *handler = PyMethod_New(call->hook->handler, call->self), *result = handler ? call_with(handler, given) : NULL;
  Py_DecRef(handler);
  return result == &_Py_NoneStruct ? Py_DecRef(result), PASS_ON : result;
}

const Kernel draw_kernels[] = {{"draw", on_draw}, {NULL}};
