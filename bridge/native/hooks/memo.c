#include "memo.h"

enum { MAX_SUBSCRIPTS = 256, LAYOUT_WORDS = 2 + 2 * NPY_MAXDIMS };

// For two plain arrays, after any subscripts: all that their route depends on. Otherwise None.
// The op is a constant, and only NumPy's own dtypes are remembered, so their addresses last.
static PyObject *key_of(PyObject *op, PyObject *const *args, size_t count) {
  uintptr_t words[2 + 2 * LAYOUT_WORDS + MAX_SUBSCRIPTS / sizeof(uintptr_t)], *end = words;
  if (count != 2 && (count != 3 || args[0]->type != &PyUnicode_Type)) return none();
  *end++ = (uintptr_t)op, *end++ = count;
  for (size_t i = count - 2; i < count; i++) {
    if (args[i]->type != bound.ndarray) return none();
    const Array *array = (Array *)args[i];
    *end++ = (uintptr_t)array->descriptor, *end++ = array->ndim;
    for (int axis = 0; axis < array->ndim; axis++) *end++ = array->shape[axis], *end++ = array->strides[axis];
  }
  Py_ssize_t length = 0;
  const char *subscripts = count == 3 ? PyUnicode_AsUTF8AndSize(args[0], &length) : "";
  if (!subscripts) PyErr_Clear();
  if (!subscripts || length > MAX_SUBSCRIPTS) return none();
  __builtin_memcpy(end, subscripts, length);
  return PyBytes_FromStringAndSize((char *)words, (char *)end - (char *)words + length);
}

PyObject *find_in_memo(const Rules *rules, PyObject *op, const Arguments *given) {
  if (given->keywords) return NULL;
  PyObject *key = key_of(op, given->args, given->count);
  if (!key) return PyErr_Clear(), NULL;
  PyObject *found = PyDict_GetItem(rules->memo, key);
  Py_DecRef(key);
  if (!found || found == &_Py_NoneStruct) return NULL;
  return Py_IncRef(found), found;
}

// memo_key(op, *args)
static PyObject *memo_key(PyObject *self, PyObject *const *args, size_t count) {
  return key_of(args[0], args + 1, count - 1);
}

PyMethodDef memo_functions[] = {{"memo_key", memo_key, METH_FASTCALL}, {NULL}};
