// Index arrays, masks, take, repeat and add.at. NumPy moves each element with a call of memcpy,
// which a browser makes slow.
#include "selection.h"

extern "C" {
#include "indexing.h"
}

namespace {

template <int BYTES> struct __attribute__((packed, may_alias)) Piece {
  char bytes[BYTES];
};

// A row of BYTES, or one of over that many if `IS_LONGER`. Its last piece overlaps the one before.
template <int BYTES, bool IS_LONGER> INLINE void copy_row(char *to, const char *from, Py_ssize_t bytes) {
  typedef Piece<BYTES> P;
  *(P *)to = *(const P *)from;
  if constexpr (IS_LONGER && BYTES == 16)
    _Pragma("clang loop unroll(disable)") for (Py_ssize_t at = 16; at < bytes - 16; at += 16) *(P *)(to + at) = *(const P *)(from + at);
  if constexpr (IS_LONGER) *(P *)(to + bytes - BYTES) = *(const P *)(from + bytes - BYTES);
}

// Between rows at these offsets from `scattered`, and rows `step` apart from `ordered` on.
typedef void Mover(char *scattered, const int32_t *offsets, int count, char *ordered, Py_ssize_t step, Py_ssize_t bytes);

template <bool GATHERS, int BYTES, bool IS_LONGER>
void move_rows(char *scattered, const int32_t *offsets, int count, char *ordered, Py_ssize_t step, Py_ssize_t bytes) {
  for (int i = 0; i < count; i++, ordered += step)
    if constexpr (GATHERS) copy_row<BYTES, IS_LONGER>(ordered, scattered + offsets[i], bytes);
    else copy_row<BYTES, IS_LONGER>(scattered + offsets[i], ordered, bytes);
}

// NULL for rows so long that memcpy is the faster.
template <bool GATHERS, int BYTES = 16> Mover *mover_for(Py_ssize_t bytes) {
  if (bytes > 256) return nullptr;
  if (bytes >= BYTES) return bytes == BYTES ? move_rows<GATHERS, BYTES, false> : move_rows<GATHERS, BYTES, true>;
  if constexpr (BYTES > 1) return mover_for<GATHERS, BYTES / 2>(bytes);
  return nullptr;
}

// Of a key that is a mask, an index array or a tuple of index arrays, for the first axes.
bool read_key(const Call *call, const Array *array, PyObject *key, Selection &selection) {
  PyObject *parts[MAX_INDEX_ARRAYS] = {key};
  int count = key->type == &PyTuple_Type ? PyTuple_Size(key) : 1;
  if (!array || !count || count > min(array->ndim, MAX_INDEX_ARRAYS)) return false;
  for (int i = 0; key->type == &PyTuple_Type && i < count; i++) parts[i] = PyTuple_GetItem(key, i);
  const Array *first = as_array(parts[0]);
  if (!first || size_of(first) < call->hook->min_size) return false;
  bool is_mask = count == 1 && first->descriptor->kind == 'b';
  int axes = is_mask ? first->ndim : count;
  if (axes > array->ndim || !mover_for<true>(row_bytes(array, axes))) return false;
  selection.lengths = array->shape, selection.steps = array->strides;
  selection.has_axes_after = axes < array->ndim;
  return is_mask ? selection.read_mask(first) : selection.read_indices(parts, count);
}

// From each of `outer` blocks in C order. The result has `shape`, the selection's, and the last `after` axes.
PyObject *gathered(const Array *array, Shape shape, const Selection &selection, Py_ssize_t bytes, Py_ssize_t outer, int after) {
  Mover *move = mover_for<true>(bytes);
  bool has_shape = move && selection.add_shape_to(shape) && shape.add(array->shape + array->ndim - after, after);
  Array *result = has_shape ? new_array(shape, dtype_of(array)) : nullptr;
  if (!result) return PASS_ON;
  selection.each_run([&](const int32_t *offsets, int count, Py_ssize_t done) {
    for (Py_ssize_t i = 0; i < outer; i++)
      move(array->data + i * selection.lengths[0] * bytes, offsets, count, result->data + (i * selection.count + done) * bytes, bytes, bytes);
  });
  return (PyObject *)result;
}

PyObject *on_getitem(const Call *call, const Rules *) {
  const Array *array = as_array(call->self);
  Selection selection;
  if (!read_key(call, array, call->given.args[0], selection)) return PASS_ON;
  return gathered(array, {}, selection, row_bytes(array, selection.axes), 1, array->ndim - selection.axes);
}

// What is written to the selected rows: a row for each, or one for all.
struct Values {
  Array *array = nullptr;
  Py_ssize_t step;

  bool read(PyObject *value, const Array *target, const Selection &selection) {
    Shape row, all;
    row.add(target->shape + selection.axes, target->ndim - selection.axes);
    if (!is_writable(target) || !selection.add_shape_to(all) || !all.add(row.lengths, row.ndim)) return false;
    for (int i = 0; i < (selection.is_mask ? 1 : selection.axes); i++)
      if (may_overlap(target, selection.keys[i])) return false;
    if (Array *given = as_array(value)) {
      step = all.is_that_of(given) ? row_bytes(target, selection.axes) : 0;
      if (!is_dense(given) || !is_alike(given, target) || may_overlap(given, target) || !(step || row.is_that_of(given))) return false;
      return Py_IncRef(value), array = given;
    }
    // These convert to the target's dtype with no loss that NumPy would warn of.
    char kind = target->descriptor->kind;
    bool is_float = value->type == &PyFloat_Type && (kind == 'f' || kind == 'c') && item_bytes(target) > 2;
    bool is_whole = value->type == &PyLong_Type && (kind == 'i' || kind == 'u' || item_bytes(target) > 2);
    bool is_plain = is_float || is_whole || value == &_Py_TrueStruct || value == &_Py_FalseStruct;
    if (!is_plain && value->type != target->descriptor->scalar_type) return false;
    step = 0, array = new_array(row, dtype_of(target));
    if (array && PyObject_SetItem((PyObject *)array, &_Py_EllipsisObject, value) == 0) return true;
    return PyErr_Clear(), false;
  }

  ~Values() { Py_DecRef((PyObject *)array); }
};

PyObject *on_setitem(const Call *call, const Rules *) {
  const Array *array = as_array(call->self);
  Selection selection;
  Values values;
  if (!read_key(call, array, call->given.args[0], selection) || !values.read(call->given.args[1], array, selection)) return PASS_ON;
  Py_ssize_t bytes = row_bytes(array, selection.axes);
  selection.each_run([&, move = mover_for<false>(bytes)](const int32_t *offsets, int count, Py_ssize_t done) {
    move(array->data, offsets, count, values.array->data + done * values.step, values.step, bytes);
  });
  return none();
}

template <class T> HOT void add_rows(char *totals, const int32_t *offsets, int count, const char *terms, Py_ssize_t step, Py_ssize_t width) {
  for (int i = 0; i < count && width == 1; i++) *(T *)(totals + offsets[i]) += *(const T *)(terms + i * step);
  for (int i = 0; i < count && width > 1; i++)
    for (Py_ssize_t j = 0; j < width; j++) ((T *)(totals + offsets[i]))[j] += ((const T *)(terms + i * step))[j];
}

// An array in C order as (outer, length, bytes of a row), about the axis that `axis` names.
struct Around {
  Shape before;
  Py_ssize_t outer = 1, length, bytes;
  int after = 0;

  bool read(const Array *array, PyObject *axis) {
    Py_ssize_t index;
    if (!array || !is_dense(array) || !(length = size_of(array))) return false;
    if (!is_given(axis)) return bytes = item_bytes(array);
    if (!read_index(axis, array->ndim, &index)) return false;
    before.add(array->shape, index), after = array->ndim - 1 - index;
    for (int i = 0; i < index; i++) outer *= array->shape[i];
    return length = array->shape[index], bytes = row_bytes(array, index + 1);
  }
};

PyObject *on_take(const Call *call, const Rules *) {
  enum { INDICES, AXIS, OUT, MODE, COUNT };
  static const char *const NAMES[] = {"indices", "axis", "out", "mode", nullptr};
  PyObject *values[COUNT] = {};
  const Array *array = as_array(call->self);
  if (!bind_arguments(&call->given, NAMES, COUNT, values) || is_given(values[OUT])) return PASS_ON;
  const Array *indices = as_array(values[INDICES]);
  Around around;
  if (!indices || !fits_intp(indices) || !around.read(array, values[AXIS]) || (values[MODE] && !is_text(values[MODE], "raise")))
    return PASS_ON;
  Selection selection;
  selection.lengths = &around.length, selection.steps = &around.bytes;
  if ((double)around.outer * size_of(indices) < call->hook->min_size || !selection.read_indices(values, 1)) return PASS_ON;
  return gathered(array, around.before, selection, around.bytes, around.outer, around.after);
}

// Writes the offsets of the rows from `row` on, each so many times, until a run is full.
struct Repeater {
  const int32_t *counts;
  Py_ssize_t count_step, rows, bytes, row = 0, left = 0;

  __attribute__((noinline)) int fill(int32_t *offsets) {
    Py_ssize_t filled = 0, at = row, more = left;
    while (filled < RUN && (more || at < rows)) {
      if (!more) more = counts[at++ * count_step];
      Py_ssize_t taken = min(more, 8);
      *(Ints *)(offsets + filled) = *(Ints *)(offsets + filled + 4) = splat<int32_t>((at - 1) * bytes);
      filled += taken, more -= taken;
    }
    return row = at, left = more, filled;
  }
};

PyObject *on_repeat(const Call *call, const Rules *) {
  static const char *const NAMES[] = {"repeats", "axis", nullptr};
  PyObject *values[2] = {};
  const Array *array = as_array(call->self);
  Around around;
  if (!bind_arguments(&call->given, NAMES, 2, values) || !values[0] || !around.read(array, values[1])) return PASS_ON;
  const Array *given = as_array(values[0]);
  int overflow = 0;
  int32_t each = values[0]->type == &PyLong_Type ? PyLong_AsLongAndOverflow(values[0], &overflow) : -1, signs = given ? 0 : each;
  if (given && !(is_dense(given) && fits_intp(given) && item_bytes(given) == 4 && given->ndim == 1 && given->shape[0] == around.length))
    return PASS_ON;
  const int32_t *counts = given ? (const int32_t *)given->data : &each;
  int64_t total = given ? 0 : (int64_t)each * around.length;
  for (Py_ssize_t i = 0; given && i < around.length; i++) total += counts[i], signs |= counts[i];
  Mover *move = mover_for<true>(around.bytes);
  Py_ssize_t length = total;
  if (signs < 0 || total != length || !move || (double)around.outer * total < call->hook->min_size) return PASS_ON;
  around.before.add(&length, 1), around.before.add(array->shape + array->ndim - around.after, around.after);
  Array *result = new_array(around.before, dtype_of(array));
  if (!result) return PASS_ON;
  int32_t offsets[RUN + 8];
  Repeater repeater = {counts, given != nullptr, around.length, around.bytes};
  for (Py_ssize_t done = 0, run; (run = repeater.fill(offsets)); done += run)
    for (Py_ssize_t i = 0; i < around.outer; i++)
      move(array->data + i * around.length * around.bytes, offsets, run, result->data + (i * length + done) * around.bytes,
           around.bytes, around.bytes);
  return (PyObject *)result;
}

}  // namespace

PyObject *add_at(const Call *call) {
  const Array *array = call->given.count == 3 ? as_array(call->given.args[0]) : nullptr;
  Selection selection;
  Values values;
  if (!array || !with_wide_type(array, [](auto) { return true; })) return PASS_ON;
  // NumPy adds a Python float in float64, whatever the array's dtype.
  PyObject *term = call->given.args[2];
  bool is_rounded = array->descriptor->number == NPY_FLOAT && (term->type == &PyFloat_Type || term->type == &PyLong_Type);
  if (is_rounded || !read_key(call, array, call->given.args[1], selection) || !values.read(term, array, selection)) return PASS_ON;
  with_wide_type(array, [&]<class T>(T) {
    Py_ssize_t width = row_bytes(array, selection.axes) / sizeof(T);
    selection.each_run([&](const int32_t *offsets, int count, Py_ssize_t done) {
      add_rows<T>(array->data, offsets, count, values.array->data + done * values.step, values.step, width);
    });
    return true;
  });
  return none();
}

const Kernel moving_kernels[] = {
    {"getitem", (void *)on_getitem}, {"setitem", (void *)on_setitem}, {"take", (void *)on_take}, {"repeat", (void *)on_repeat}, {},
};
