// Reads the usual arguments of NumPy's functions. A kernel passes on any call that has others.
#pragma once
#include "hooks.h"

INLINE bool is_given(PyObject *value) { return value && value != &_Py_NoneStruct; }

INLINE bool is_text(PyObject *value, const char *text) {
  return value->type == &PyUnicode_Type && PyUnicode_CompareWithASCIIString(value, text) == 0;
}

// NULL for anything else, a subclass too.
INLINE Array *as_array(PyObject *value) { return value && value->type == bound.ndarray ? (Array *)value : NULL; }

INLINE Py_ssize_t size_of(const Array *array) {
  Py_ssize_t size = 1;
  _Pragma("clang loop vectorize(disable) unroll(disable)") for (int axis = 0; axis < array->ndim; axis++) size *= array->shape[axis];
  return size;
}

INLINE bool is_writable(const Array *array) { return (array->flags & (NPY_WRITEABLE | NPY_WARN_ON_WRITE)) == NPY_WRITEABLE; }

// An index into `size` things, which may count from the end.
INLINE bool read_index(PyObject *value, Py_ssize_t size, Py_ssize_t *index) {
  int overflow;
  if (value->type != &PyLong_Type) return false;
  *index = PyLong_AsLongAndOverflow(value, &overflow);
  if (*index < 0) *index += size;
  return !overflow && *index >= 0 && *index < size;
}

// `at` starts at 0.
INLINE bool next_keyword(const Arguments *given, Py_ssize_t *at, PyObject **name, PyObject **value) {
  if (!given->keywords) return false;
  if (given->tuple) return PyDict_Next(given->keywords, at, name, value);
  if (*at == PyTuple_Size(given->keywords)) return false;
  *name = PyTuple_GetItem(given->keywords, *at), *value = given->args[given->count + (*at)++];
  return true;
}

// `names` ends in NULL, and so many of them may come by position. Values that are not given stay.
static inline bool bind_arguments(const Arguments *given, const char *const *names, size_t positional, PyObject **values) {
  if (given->count > positional) return false;
  for (size_t i = 0; i < given->count; i++) values[i] = given->args[i];
  PyObject *name, *value;
  for (Py_ssize_t at = 0; next_keyword(given, &at, &name, &value);) {
    size_t place = given->count;
    while (names[place] && !is_text(name, names[place])) place++;
    if (!names[place]) return false;
    values[place] = value;
  }
  return true;
}
