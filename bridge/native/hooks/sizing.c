#include "sizing.h"

PyObject *ndarray_type;

enum {
  LOOP_TYPES = 1 << NPY_INT | 1 << NPY_LONG | 1 << NPY_FLOAT | 1 << NPY_DOUBLE | 1 << NPY_CFLOAT |
               1 << NPY_CDOUBLE,
  ROUTED_TYPES = LOOP_TYPES | 1 << NPY_HALF,
};

typedef struct {
  int ndim;
  bool routed;  // of a dtype that some backend may take
  const Py_ssize_t *sizes;
  Py_ssize_t room[NPY_MAXDIMS];
} Shape;

INLINE bool has_type_in(PyObject *array, uint32_t types) {
  uint32_t number = ((Array *)array)->descriptor->number;
  return number < 32 && types >> number & 1;
}

INLINE Py_ssize_t sequence_length(PyObject *object) {
  return object->type == &PyList_Type ? PyList_Size(object)
       : object->type == &PyTuple_Type ? PyTuple_Size(object) : -1;
}

INLINE PyObject *sequence_item(PyObject *sequence, Py_ssize_t index) {
  return (sequence->type == &PyList_Type ? PyList_GetItem : PyTuple_GetItem)(sequence, index);
}

// Nested lists are sized by their first items. Anything else that is no array counts as 0-d.
INLINE void read_shape(PyObject *object, Shape *shape) {
  if (object->type == ndarray_type || PyType_IsSubtype(object->type, ndarray_type)) {
    shape->ndim = ((Array *)object)->ndim;
    shape->sizes = ((Array *)object)->shape;
    shape->routed = has_type_in(object, ROUTED_TYPES);
    return;
  }
  shape->ndim = 0;
  shape->sizes = shape->room;
  for (Py_ssize_t length; shape->ndim < NPY_MAXDIMS && (length = sequence_length(object)) > 0;) {
    shape->room[shape->ndim++] = length;
    object = sequence_item(object, 0);
  }
  shape->routed = shape->ndim > 0;
}

INLINE double size_from_end(const Shape *shape, int position) {
  return position <= shape->ndim ? shape->sizes[shape->ndim - position] : 1;
}

// How a size joins those seen for the same axis: 1 broadcasts.
INLINE double broadcast(double seen, double size) { return size == 1 ? seen : size; }

INLINE bool read_pair(PyObject *a, PyObject *b, Shape *left, Shape *right) {
  read_shape(a, left);
  read_shape(b, right);
  return left->ndim && right->ndim && (left->routed || right->routed);
}

double matmul_flops(PyObject *a, PyObject *b) {
  Shape left, right;
  if (!read_pair(a, b, &left, &right)) return UNUSUAL;
  double flops = 2 * size_from_end(&left, 1) * size_from_end(&left, 2);
  if (right.ndim > 1) flops *= size_from_end(&right, 1);
  for (int position = 3; position <= left.ndim || position <= right.ndim; position++)
    flops *= broadcast(size_from_end(&left, position), size_from_end(&right, position));
  return flops;
}

double dot_flops(PyObject *a, PyObject *b) {
  Shape left, right;
  if (!read_pair(a, b, &left, &right)) return UNUSUAL;
  double flops = 2;
  for (int axis = 0; axis < left.ndim - 1; axis++) flops *= left.sizes[axis];
  for (int axis = 0; axis < right.ndim; axis++) flops *= right.sizes[axis];
  return flops;
}

bool suits_inner_loop(PyObject *a, PyObject *b) {
  return a->type == ndarray_type && b->type == ndarray_type && has_type_in(a, LOOP_TYPES) &&
         ((Array *)a)->descriptor->number == ((Array *)b)->descriptor->number;
}

// An einsum's labels take slots 0 to 63, and the axes of its ellipsis the next 64.
enum { ELLIPSIS = -1, LABEL_SLOTS = 64, MAX_TERM = NPY_MAXDIMS + 1 };

typedef struct {
  uint64_t seen[2];
  double flops;
  bool routed;
} Tally;

static void tally_term(Tally *tally, PyObject *operand, const int8_t *labels, int count) {
  Shape shape;
  read_shape(operand, &shape);
  tally->routed |= shape.routed;
  int axis = 0;
  for (int i = 0; i < count; i++) {
    bool ellipsis = labels[i] == ELLIPSIS;
    for (int left = ellipsis ? shape.ndim - count + 1 : 1; left > 0 && axis < shape.ndim; left--) {
      uint64_t slot = 1ull << (ellipsis ? left - 1 : labels[i]);
      Py_ssize_t size = shape.sizes[axis++];
      if (size == 1 || tally->seen[ellipsis] & slot) continue;
      tally->seen[ellipsis] |= slot;
      tally->flops *= size;
    }
  }
}

static const char *read_letters(const char *text, int8_t *labels, int *count) {
  for (*count = 0; *text && *text != ',' && *text != '-' && *count < MAX_TERM; text++)
    if (*text >= 'A') labels[(*count)++] = *text % LABEL_SLOTS;
    else if (*text == '.' && (!*count || labels[*count - 1] != ELLIPSIS)) labels[(*count)++] = ELLIPSIS;
  return text + (*text == ',');
}

static bool read_sublist(PyObject *sublist, int8_t *labels, int *count) {
  extern PyObject _Py_EllipsisObject __attribute__((visibility("default")));
  *count = sequence_length(sublist);
  if (*count < 0 || *count > MAX_TERM) return false;
  for (int i = 0, overflow; i < *count; i++) {
    PyObject *label = sequence_item(sublist, i);
    if (label == &_Py_EllipsisObject) labels[i] = ELLIPSIS;
    else if (label->type == &PyLong_Type)
      labels[i] = PyLong_AsLongAndOverflow(label, &overflow) & (LABEL_SLOTS - 1);
    else return false;
  }
  return true;
}

double einsum_flops(PyObject *const *args, Py_ssize_t count) {
  if (count < 3) return UNUSUAL;
  Tally tally = {{0, 0}, 2, false};
  int8_t labels[MAX_TERM];
  int length;
  if (args[0]->type == &PyUnicode_Type) {
    const char *text = PyUnicode_AsUTF8AndSize(args[0], NULL);
    if (!text) return PyErr_Clear(), UNUSUAL;
    for (Py_ssize_t i = 1; i < count; i++) {
      text = read_letters(text, labels, &length);
      tally_term(&tally, args[i], labels, length);
    }
  } else {
    for (Py_ssize_t i = 0; i + 1 < count; i += 2) {
      // Rarer spellings, such as bytes or NumPy integers, are for Python to read.
      if (!read_sublist(args[i + 1], labels, &length)) return __builtin_inf();
      tally_term(&tally, args[i], labels, length);
    }
  }
  return tally.routed ? tally.flops : UNUSUAL;
}
