#include "sizing.h"

static const Sized NO_SIZE = {UNSIZED};
// For rare spellings, which Python reads.
static const Sized ANY_SIZE = {GENERAL, __DBL_MAX__};

typedef struct {
  int ndim;
  const Py_ssize_t *sizes;
  Py_ssize_t room[NPY_MAXDIMS];
} Shape;

// Nested lists are sized by their first items. Anything else that is no array counts as 0-d.
INLINE void read_shape(PyObject *object, Shape *shape) {
  if (object->type == bound.ndarray || PyType_IsSubtype(object->type, bound.ndarray)) {
    shape->ndim = ((Array *)object)->ndim;
    shape->sizes = ((Array *)object)->shape;
    return;
  }
  shape->ndim = 0;
  shape->sizes = shape->room;
  for (Py_ssize_t length; shape->ndim < NPY_MAXDIMS && (length = sequence_length(object)) > 0;) {
    shape->room[shape->ndim++] = length;
    object = sequence_item(object, 0);
  }
}

INLINE double size_from_end(const Shape *shape, int position) {
  return position <= shape->ndim ? shape->sizes[shape->ndim - position] : 1;
}

// How a size joins those seen for the same axis: 1 broadcasts.
INLINE double broadcast(double seen, double size) { return size == 1 ? seen : size; }

INLINE bool read_pair(const Arguments *given, Shape *left, Shape *right) {
  read_shape(given->args[0], left);
  read_shape(given->args[1], right);
  return left->ndim && right->ndim;
}

// Just two plain arrays, of one dtype for which matmul's inner loop is ours.
INLINE bool is_plain(const Arguments *given) {
  PyObject *a = given->args[0], *b = given->args[1];
  if (given->count != 2 || given->keywords || a->type != bound.ndarray || b->type != bound.ndarray) return false;
  uint32_t number = ((Array *)a)->descriptor->number;
  return number == ((Array *)b)->descriptor->number && number < 32 && bound.loop_types >> number & 1;
}

Sized size_matmul(const Arguments *given) {
  Shape left, right;
  if (given->count < 2 || !read_pair(given, &left, &right)) return NO_SIZE;
  double flops = 2 * size_from_end(&left, 1) * size_from_end(&left, 2);
  if (right.ndim > 1) flops *= size_from_end(&right, 1);
  for (int position = 3; position <= left.ndim || position <= right.ndim; position++)
    flops *= broadcast(size_from_end(&left, position), size_from_end(&right, position));
  return (Sized){is_plain(given) ? PLAIN : GENERAL, flops, given->args, 2};
}

Sized size_dot(const Arguments *given) {
  Shape left, right;
  if (given->count < 2) return ANY_SIZE;
  if (!read_pair(given, &left, &right)) return NO_SIZE;
  double flops = 2;
  for (int axis = 0; axis < left.ndim - 1; axis++) flops *= left.sizes[axis];
  for (int axis = 0; axis < right.ndim; axis++) flops *= right.sizes[axis];
  bool is_matmul = left.ndim <= 2 && right.ndim <= 2 && left.sizes[left.ndim - 1] == right.sizes[0];
  return (Sized){is_matmul && is_plain(given) ? PLAIN : GENERAL, flops, given->args, 2};
}

Sized size_inner(const Arguments *given) {
  Sized sized = given->count == 2 ? size_dot(given) : NO_SIZE;
  if (sized.kind == PLAIN) sized.kind = GENERAL;
  return sized;
}

INLINE double elements_in(const Shape *shape) {
  double count = 1;
  for (int axis = 0; axis < shape->ndim; axis++) count *= shape->sizes[axis];
  return count;
}

// The inner loop sees the exact size. This one only says whether the call is worth a look.
Sized size_vector_product(const Arguments *given) {
  Shape left, right;
  if (given->count < 2 || !read_pair(given, &left, &right)) return (Sized){OF_VECTORS, __DBL_MAX__};
  return (Sized){OF_VECTORS, 2 * elements_in(&left) * elements_in(&right), given->args, 2};
}

Sized size_vdot(const Arguments *given) {
  Shape left, right;
  if (given->count != 2 || !read_pair(given, &left, &right)) return (Sized){OF_VECTORS, __DBL_MAX__};
  double count = elements_in(&left);
  return (Sized){OF_VECTORS, 2 * count, given->args, 2, is_plain(given) && count == elements_in(&right)};
}

// An einsum's labels take slots 0 to 63, and the axes of its ellipsis the next 64.
enum { ELLIPSIS = -1, LABEL_SLOTS = 64, MAX_TERM = NPY_MAXDIMS + 1 };

typedef struct {
  uint64_t seen[2];
  double flops;
  bool has_axes;
} Terms;

static void tally_term(Terms *tally, PyObject *operand, const int8_t *labels, int count) {
  Shape shape;
  read_shape(operand, &shape);
  tally->has_axes |= shape.ndim > 0;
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

Sized size_einsum(const Arguments *given) {
  PyObject *const *args = given->args;
  Py_ssize_t count = given->count;
  if (count < 3) return NO_SIZE;
  Terms tally = {{0, 0}, 2, false};
  int8_t labels[MAX_TERM];
  int length;
  bool has_text = args[0]->type == &PyUnicode_Type;
  if (has_text) {
    const char *text = PyUnicode_AsUTF8AndSize(args[0], NULL);
    if (!text) return PyErr_Clear(), NO_SIZE;
    for (Py_ssize_t i = 1; i < count; i++) {
      text = read_letters(text, labels, &length);
      tally_term(&tally, args[i], labels, length);
    }
  } else {
    for (Py_ssize_t i = 0; i + 1 < count; i += 2) {
      // Such as bytes, or NumPy's integers.
      if (!read_sublist(args[i + 1], labels, &length)) return ANY_SIZE;
      tally_term(&tally, args[i], labels, length);
    }
  }
  return tally.has_axes ? (Sized){GENERAL, tally.flops, args + 1, has_text ? count - 1 : 0} : NO_SIZE;
}
