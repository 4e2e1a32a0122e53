// What the indexing kernels need to know of arrays, and how they make new ones.
#pragma once
#include "loops/vector.h"

extern "C" {
#include "hooks/arguments.h"
}

struct Shape {
  int ndim = 0;
  Py_ssize_t lengths[NPY_MAXDIMS];

  bool add(const Py_ssize_t *more, int count) {
    if (ndim + count > NPY_MAXDIMS) return false;
    for (int i = 0; i < count; i++) lengths[ndim++] = more[i];
    return true;
  }

  bool is_that_of(const Array *array) const {
    for (int axis = 0; axis < ndim && ndim == array->ndim; axis++)
      if (lengths[axis] != array->shape[axis]) return false;
    return ndim == array->ndim;
  }
};

INLINE bool is_dense(const Array *array) { return array->flags & NPY_C_CONTIGUOUS && item_bytes(array); }

INLINE bool is_alike(const Array *x, const Array *y) {
  return x->descriptor->kind == y->descriptor->kind && item_bytes(x) == item_bytes(y);
}

// The bytes of what the axes from this one on hold, if that lies in C order. Else 0.
static inline Py_ssize_t row_bytes(const Array *array, int first) {
  Py_ssize_t bytes = item_bytes(array);
  for (int axis = array->ndim - 1; axis >= first; bytes *= array->shape[axis--])
    if (array->shape[axis] != 1 && array->strides[axis] != bytes) return 0;
  return bytes;
}

static inline bool may_overlap(const Array *x, const Array *y) {
  auto reach = [](const Array *array, int sign) {
    uintptr_t end = (uintptr_t)array->data + (sign > 0 ? item_bytes(array) : 0);
    for (int axis = 0; axis < array->ndim; axis++)
      if (array->strides[axis] * sign > 0) end += array->strides[axis] * (array->shape[axis] - 1);
    return end;
  };
  return reach(x, -1) < reach(y, 1) && reach(y, -1) < reach(x, 1);
}

// In C order. NULL, with no error set, if there is no room.
static inline Array *new_array(const Shape &shape, PyObject *dtype) {
  Py_IncRef(dtype);
  Array *made = ((NewArray *)bound.array_api[NEW_FROM_DESCRIPTOR])(bound.ndarray, dtype, shape.ndim, shape.lengths, 0, 0, 0, 0);
  if (!made) PyErr_Clear();
  return made;
}

INLINE PyObject *dtype_of(const Array *array) { return (PyObject *)array->descriptor; }

// Calls visit(T()) for the array's own type, if that is an integer one.
template <class Visit> INLINE bool with_integer_type(const Array *array, Visit visit) {
  bool is_signed = array->descriptor->kind == 'i';
  if (!is_signed && array->descriptor->kind != 'u') return false;
  switch (item_bytes(array)) {
    case 1: return is_signed ? visit(int8_t()) : visit(uint8_t());
    case 2: return is_signed ? visit(int16_t()) : visit(uint16_t());
    case 4: return is_signed ? visit(int32_t()) : visit(uint32_t());
    case 8: return is_signed && visit(int64_t());
    default: return false;
  }
}

// Whether every release of NumPy takes it where it needs an intp.
INLINE bool fits_intp(const Array *array) {
  return array->descriptor->kind == 'i' ? item_bytes(array) <= 4 : array->descriptor->kind == 'u' && item_bytes(array) < 4;
}

// The same for the types that the arithmetic kernels have.
template <class Visit> INLINE bool with_wide_type(const Array *array, Visit visit) {
  int bytes = item_bytes(array);
  if (array->descriptor->kind == 'f') return bytes == 4 ? visit(float()) : bytes == 8 && visit(double());
  return array->descriptor->kind == 'i' && (bytes == 4 ? visit(int32_t()) : bytes == 8 && visit(int64_t()));
}
