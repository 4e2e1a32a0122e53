#include "profile.h"

#define ATTRIBUTE(owner, name)                                        \
  ({                                                                  \
    static PyObject *interned;                                        \
    if (!interned) interned = PyUnicode_InternFromString(#name);      \
    interned && owner ? PyObject_GetAttr(owner, interned) : NULL;     \
  })

// Loops repeat their shapes, and making them anew is much of what a record costs.
static bool has_shapes(const Sized *sized, PyObject *shapes) {
  if (!shapes || PyTuple_Size(shapes) != sized->count) return false;
  for (int32_t i = 0; i < sized->count; i++) {
    const Array *array = (Array *)sized->operands[i];
    PyObject *shape = PyTuple_GetItem(shapes, i);
    if (PyTuple_Size(shape) != array->ndim) return false;
    for (int axis = 0, overflow; axis < array->ndim; axis++)
      if (PyLong_AsLongAndOverflow(PyTuple_GetItem(shape, axis), &overflow) != array->shape[axis]) return false;
  }
  return true;
}

// Borrowed, until the next call.
static PyObject *shapes_of(const Sized *sized) {
  static PyObject *last;
  if (has_shapes(sized, last)) return last;
  PyObject *shapes = PyTuple_New(sized->count);
  for (int32_t i = 0; shapes && i < sized->count; i++) {
    PyObject *shape = ATTRIBUTE(sized->operands[i], shape);
    if (shape) PyTuple_SetItem(shapes, i, shape);
    else Py_DecRef(shapes), shapes = NULL;
  }
  Py_DecRef(last);
  return last = shapes;
}

static bool append_to_profiles(PyObject *call) {
  bool appended = call != NULL;
  for (Py_ssize_t i = 0; appended && i < PyList_Size(bound.profiles); i++) {
    PyObject *calls = ATTRIBUTE(PyList_GetItem(bound.profiles, i), calls);
    appended = calls && PyList_Append(calls, call) == 0;
    Py_DecRef(calls);
  }
  return appended;
}

static bool record_plainly(PyObject *op, PyObject *note, const Sized *sized, PyObject *dtype, double seconds) {
  PyObject *shapes = shapes_of(sized), *taken = PyFloat_FromDouble(seconds), *fields = NULL, *call = NULL;
  if (shapes && taken)
    fields = PyTuple_Pack(7, op, PyTuple_GetItem(note, 0), PyTuple_GetItem(note, 1), PyTuple_GetItem(note, 2),
                          shapes, dtype, taken);
  if (fields) call = PyObject_Vectorcall(bound.make_call, &fields, 1, NULL);
  // It can be in no cycle, and the collector would walk a long profile again and again.
  if (call) PyObject_GC_UnTrack(call);
  bool recorded = append_to_profiles(call);
  Py_DecRef(taken), Py_DecRef(fields), Py_DecRef(call);
  return recorded;
}

// The result's dtype, if the call is on plain arrays and so needs no reading by Python.
static PyObject *plain_dtype(const Sized *sized, PyObject *result) {
  if (sized->kind == UNSIZED || !sized->count) return NULL;
  for (int32_t i = 0; i < sized->count; i++)
    if (sized->operands[i]->type != bound.ndarray) return NULL;
  if (result->type != bound.ndarray && !PyType_IsSubtype(result->type, bound.generic)) return NULL;
  PyObject *dtype = ATTRIBUTE(result, dtype), *metadata = ATTRIBUTE(dtype, metadata);
  Py_DecRef(metadata);
  if (metadata == &_Py_NoneStruct) return dtype;
  Py_DecRef(dtype);
  return NULL;
}

bool record_call(PyObject *op, PyObject *note, const Arguments *given, const Sized *sized, PyObject *result,
                 double seconds) {
  if (note == &_Py_NoneStruct) return true;
  PyObject *dtype = plain_dtype(sized, result);
  if (dtype) {
    bool recorded = record_plainly(op, note, sized, dtype, seconds);
    return Py_DecRef(dtype), recorded;
  }
  if (PyErr_Occurred()) return false;
  PyObject *recorder = PyObject_CallFunction(bound.describe, "OOOd", op, note, result, seconds);
  PyObject *done = recorder ? call_with(recorder, given) : NULL;
  Py_DecRef(recorder), Py_DecRef(done);
  return done != NULL;
}
