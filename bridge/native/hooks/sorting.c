// The kernels of the sort family. They read the usual arguments of ndarray's methods, and pass on
// any call that has others, or a fault. A row's parameter is the shortest axis that is worth it.
#include "hooks.h"
#include "loops/sort.h"

typedef enum { KTH, AXIS, KIND, ORDER, STABLE, PARAMETER_COUNT } Parameter;

// Leaves NULL for what is not given. The first positional argument is `first`.
static bool bind_arguments(const Arguments *given, Parameter first, PyObject *values[PARAMETER_COUNT]) {
  static const char *const NAMES[] = {[AXIS] = "axis", [KIND] = "kind", [ORDER] = "order", [STABLE] = "stable"};
  if (first + given->count > STABLE) return false;
  for (size_t i = 0; i < given->count; i++) values[first + i] = given->args[i];
  for (Py_ssize_t i = 0; given->keywords && i < PyTuple_Size(given->keywords); i++) {
    Parameter named = AXIS;
    while (named < PARAMETER_COUNT && PyUnicode_CompareWithASCIIString(PyTuple_GetItem(given->keywords, i), NAMES[named]))
      named++;
    if (named == PARAMETER_COUNT || values[named]) return false;
    values[named] = given->args[given->count + i];
  }
  return true;
}

INLINE bool is_given(PyObject *value) { return value && value != &_Py_NoneStruct; }

INLINE bool is_text(PyObject *value, const char *text) {
  return value->type == &PyUnicode_Type && PyUnicode_CompareWithASCIIString(value, text) == 0;
}

// An index into `size` things, which may count from the end.
static bool read_index(PyObject *value, Py_ssize_t size, Py_ssize_t *index) {
  int overflow;
  if (value->type != &PyLong_Type) return false;
  *index = PyLong_AsLongAndOverflow(value, &overflow);
  if (*index < 0) *index += size;
  return !overflow && *index >= 0 && *index < size;
}

static bool read_axis(const Call *call, PyObject *axis, Sorting *sorting) {
  const Array *array = sorting->array = (Array *)call->self;
  Py_ssize_t index = array->ndim - 1;
  if (axis && !read_index(axis, array->ndim, &index)) return false;
  sorting->axis = index;
  return array->shape[index] >= call->hook->parameter;
}

static bool read_method(PyObject *const values[PARAMETER_COUNT], Sorting *sorting) {
  PyObject *kind = values[KIND], *stable = values[STABLE];
  if (is_given(values[ORDER])) return false;
  if (!is_given(kind)) return (sorting->is_stable = stable == &_Py_TrueStruct) || !is_given(stable) || stable == &_Py_FalseStruct;
  sorting->is_stable = is_text(kind, "stable") || is_text(kind, "mergesort");
  return !is_given(stable) && (sorting->is_stable || is_text(kind, "quicksort") || is_text(kind, "heapsort"));
}

// With more than MAX_RANKS of them, all is sorted.
static bool read_ranks(PyObject *kth, Sorting *sorting) {
  bool is_numpys = kth->type == bound.ndarray || PyType_IsSubtype(kth->type, bound.generic);
  PyObject *plain = is_numpys ? PyObject_CallMethod(kth, "tolist", NULL) : (Py_IncRef(kth), kth);
  if (!plain) return PyErr_Clear(), false;
  Py_ssize_t length = sequence_length(plain), count = length < 0 ? 1 : length, rank, *ranks = sorting->ranks;
  bool is_valid = count > 0;
  for (Py_ssize_t i = 0; is_valid && i < count; i++) {
    is_valid = read_index(length < 0 ? plain : sequence_item(plain, i), sorting->array->shape[sorting->axis], &rank);
    if (!is_valid || count > MAX_RANKS) continue;
    int at = sorting->rank_count++;
    for (; at && ranks[at - 1] > rank; at--) ranks[at] = ranks[at - 1];
    ranks[at] = rank;
  }
  Py_DecRef(plain);
  return is_valid;
}

// Its itemsize, if it is a plain array of the numbers that we sort, with an axis long enough. Else 0.
static int sortable_bytes(const Call *call, bool writes) {
  const Array *array = (Array *)call->self;
  bool has_long_axis = false;
  uint32_t size = 1;
  for (int axis = 0; axis < array->ndim; axis++)
    has_long_axis |= array->shape[axis] >= call->hook->parameter, size *= array->shape[axis];
  if (!has_long_axis || size < call->hook->min_size || call->self->type != bound.ndarray || array->descriptor->byte_order == '>') return 0;
  if (writes && (array->flags & (NPY_WRITEABLE | NPY_WARN_ON_WRITE)) != NPY_WRITEABLE) return 0;
  int number = array->descriptor->number;
  if (number >= NPY_INT && number <= NPY_ULONG) return 4;
  return number == NPY_FLOAT ? 4 : number >= NPY_LONGLONG && number <= NPY_DOUBLE ? 8 : 0;
}

static PyObject *sort_in_place(const Sorting *sorting, int bytes) {
  return sort_lanes(sorting, sorting->array->descriptor->kind, bytes) ? none() : PASS_ON;
}

static PyObject *on_sort(const Call *call, const Rules *rules) {
  PyObject *values[PARAMETER_COUNT] = {0};
  Sorting sorting = {0};
  int bytes = sortable_bytes(call, true);
  if (!bytes || !bind_arguments(&call->given, AXIS, values) || !read_axis(call, values[AXIS], &sorting) ||
      !read_method(values, &sorting))
    return PASS_ON;
  return sort_in_place(&sorting, bytes);
}

static PyObject *on_partition(const Call *call, const Rules *rules) {
  PyObject *values[PARAMETER_COUNT] = {0};
  Sorting sorting = {0};
  int bytes = sortable_bytes(call, true);
  if (!bytes || !bind_arguments(&call->given, KTH, values) || !values[KTH] || values[STABLE] ||
      is_given(values[ORDER]) || (values[KIND] && !is_text(values[KIND], "introselect")) ||
      !read_axis(call, values[AXIS], &sorting) || !read_ranks(values[KTH], &sorting))
    return PASS_ON;
  return sort_in_place(&sorting, bytes);
}

static PyObject *on_argsort(const Call *call, const Rules *rules) {
  PyObject *values[PARAMETER_COUNT] = {0};
  Sorting sorting = {0};
  int bytes = sortable_bytes(call, false);
  if (!bytes || !bind_arguments(&call->given, AXIS, values) || !read_axis(call, values[AXIS], &sorting) ||
      !read_method(values, &sorting))
    return PASS_ON;
  PyObject *positions = PyObject_CallFunction(bound.ndarray, "NO", PyObject_GetAttrString(call->self, "shape"), bound.intp);
  sorting.positions = (Array *)positions;
  if (!positions || sort_lanes(&sorting, sorting.array->descriptor->kind, bytes)) return positions;
  return Py_DecRef(positions), PASS_ON;
}

const Kernel sort_kernels[] = {{"sort", on_sort}, {"argsort", on_argsort}, {"partition", on_partition}, {NULL}};
