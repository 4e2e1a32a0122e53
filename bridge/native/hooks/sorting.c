// The kernels of the sort family. They read the usual arguments of ndarray's methods, and pass on
// any call that has others, or a fault. A row's parameter is the shortest axis that is worth it.
#include "arguments.h"
#include "sort/sort.h"

typedef enum { KTH, AXIS, KIND, ORDER, STABLE, PARAMETER_COUNT } Parameter;

static bool bind_from(Parameter first, const Arguments *given, PyObject *values[PARAMETER_COUNT]) {
  static const char *const NAMES[] = {"kth", "axis", "kind", "order", "stable", NULL};
  return bind_arguments(given, NAMES + first, STABLE - first, values + first);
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
  if (writes && !is_writable(array)) return 0;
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
  if (!bytes || !bind_from(AXIS, &call->given, values) || !read_axis(call, values[AXIS], &sorting) ||
      !read_method(values, &sorting))
    return PASS_ON;
  return sort_in_place(&sorting, bytes);
}

static PyObject *on_partition(const Call *call, const Rules *rules) {
  PyObject *values[PARAMETER_COUNT] = {0};
  Sorting sorting = {0};
  int bytes = sortable_bytes(call, true);
  if (!bytes || !bind_from(KTH, &call->given, values) || !values[KTH] || values[STABLE] ||
      is_given(values[ORDER]) || (values[KIND] && !is_text(values[KIND], "introselect")) ||
      !read_axis(call, values[AXIS], &sorting) || !read_ranks(values[KTH], &sorting))
    return PASS_ON;
  return sort_in_place(&sorting, bytes);
}

static PyObject *on_argsort(const Call *call, const Rules *rules) {
  PyObject *values[PARAMETER_COUNT] = {0};
  Sorting sorting = {0};
  int bytes = sortable_bytes(call, false);
  if (!bytes || !bind_from(AXIS, &call->given, values) || !read_axis(call, values[AXIS], &sorting) ||
      !read_method(values, &sorting))
    return PASS_ON;
  PyObject *positions = PyObject_CallFunction(bound.ndarray, "NO", PyObject_GetAttrString(call->self, "shape"), bound.intp);
  sorting.positions = (Array *)positions;
  if (!positions || sort_lanes(&sorting, sorting.array->descriptor->kind, bytes)) return positions;
  return Py_DecRef(positions), PASS_ON;
}

const Kernel sort_kernels[] = {{"sort", on_sort}, {"argsort", on_argsort}, {"partition", on_partition}, {NULL}};
