// searchsorted and interp. Several keys are sought at once and with no branch, so that none waits.
#include "arrays.h"

namespace {

enum { TOGETHER = 8, RUN = 512 };

// And so without NaN. What NumPy finds in any other array depends on the order of its steps.
template <class T> HOT bool is_sorted(const T *values, Py_ssize_t count) {
  int is_out_of_order = values[0] != values[0];
  for (Py_ssize_t i = 1; i < count; i++) is_out_of_order |= !(values[i - 1] <= values[i]);
  return !is_out_of_order;
}

// How many of the sorted values come before each key. NaN is the last of all.
template <class T, bool IS_RIGHT, int WIDTH> INLINE void search(const T *sorted, Py_ssize_t length, const T *keys, int32_t *places) {
  auto precedes = [](T value, T key) { return IS_RIGHT ? !(key < value) : !(key <= value); };
  const T *at[WIDTH];
  T key[WIDTH];
  UNROLL for (int i = 0; i < WIDTH; i++) at[i] = sorted, key[i] = keys[i];
  for (uint32_t left = length, half; (half = left / 2); left -= half)
    UNROLL for (int i = 0; i < WIDTH; i++) {
      // As a select, this would become a branch.
      uint32_t is_after = precedes(at[i][half], key[i]);
      __asm__("" : "+r"(is_after));
      at[i] += is_after * half;
    }
  UNROLL for (int i = 0; i < WIDTH; i++) places[i] = at[i] - sorted + precedes(*at[i], key[i]);
}

template <class T, bool IS_RIGHT> HOT void search_run(const T *sorted, Py_ssize_t length, const T *keys, int count, int32_t *places) {
  int i = 0;
  for (; i + TOGETHER <= count; i += TOGETHER) search<T, IS_RIGHT, TOGETHER>(sorted, length, keys + i, places + i);
  for (; i < count; i++) search<T, IS_RIGHT, 1>(sorted, length, keys + i, places + i);
}

// Whether there are keys enough to pay for checking the order of `sorted`.
bool is_worth_searching(const Call *call, const Array *sorted, const Array *keys) {
  if (!sorted || !keys || sorted->ndim != 1 || !keys->ndim || !is_dense(sorted) || !is_dense(keys) || !is_alike(sorted, keys)) return false;
  return sorted->shape[0] > 1 && size_of(keys) >= call->hook->min_size && size_of(keys) >= sorted->shape[0] / 4;
}

Array *new_like(const Array *array, PyObject *dtype) {
  Shape shape;
  return shape.add(array->shape, array->ndim), new_array(shape, dtype);
}

PyObject *on_searchsorted(const Call *call, const Rules *) {
  enum { KEYS, SIDE, SORTER, COUNT };
  static const char *const NAMES[] = {"v", "side", "sorter", nullptr};
  PyObject *values[COUNT] = {};
  const Array *sorted = as_array(call->self), *keys = call->given.count ? as_array(call->given.args[0]) : nullptr;
  if (!is_worth_searching(call, sorted, keys) || !bind_arguments(&call->given, NAMES, COUNT, values) || is_given(values[SORTER]))
    return PASS_ON;
  bool is_right = values[SIDE] && is_text(values[SIDE], "right");
  if (values[SIDE] && !is_right && !is_text(values[SIDE], "left")) return PASS_ON;
  Array *places = nullptr;
  with_wide_type(sorted, [&]<class T>(T) {
    if (!is_sorted((const T *)sorted->data, sorted->shape[0]) || !(places = new_like(keys, bound.intp))) return false;
    for (Py_ssize_t done = 0, count = size_of(keys); done < count; done += RUN)
      (is_right ? search_run<T, true> : search_run<T, false>)((const T *)sorted->data, sorted->shape[0], (const T *)keys->data + done,
                                                              min(count - done, RUN), (int32_t *)places->data + done);
    return true;
  });
  return places ? (PyObject *)places : PASS_ON;
}

struct Curve {
  const double *xs, *ys;
  Py_ssize_t length;
  double left, right;

  // NumPy tries the last point's interval first, which no search can beat where that is near.
  bool is_followed_by(const double *points, Py_ssize_t count) const {
    enum { SAMPLES = 16 };
    int near = 0;
    for (int i = 0; i < SAMPLES; i++) {
      int32_t places[2];
      search<double, true, 2>(xs, length, points + (count - 2) / SAMPLES * i, places);
      near += __builtin_abs(places[1] - places[0]) <= (length > 8);
    }
    return near > SAMPLES * 3 / 4;
  }

  // Gives false if a result is NaN, for which NumPy has further rules.
  __attribute__((noinline)) bool evaluate(const double *points, const int32_t *places, int count, double *results) const {
    bool has_nan = false;
    for (int i = 0; i < count; i++) {
      double x = points[i];
      uint32_t j = places[i] - 1;
      if (j >= uint32_t(length - 1)) results[i] = x != x ? x : !places[i] ? left : x > xs[j] ? right : ys[j];
      else if (x == xs[j]) results[i] = ys[j];
      else results[i] = (ys[j + 1] - ys[j]) / (xs[j + 1] - xs[j]) * (x - xs[j]) + ys[j], has_nan |= results[i] != results[i];
    }
    return !has_nan;
  }
};

bool read_edge(PyObject *given, double *edge) {
  if (is_given(given) && given->type != &PyFloat_Type && given->type != &PyLong_Type) return false;
  if (is_given(given)) *edge = PyFloat_AsDouble(given);
  return PyErr_Occurred() ? PyErr_Clear(), false : true;
}

PyObject *on_interp(const Call *call, const Rules *) {
  if (call->given.count != 5 || call->given.keywords) return PASS_ON;
  PyObject *const *args = call->given.args;
  const Array *points = as_array(args[0]), *xs = as_array(args[1]), *ys = as_array(args[2]);
  if (!is_worth_searching(call, xs, points) || xs->descriptor->number != NPY_DOUBLE || size_of(points) < 2 || !ys || !is_dense(ys) ||
      !is_alike(xs, ys) || ys->ndim != 1 || ys->shape[0] != xs->shape[0])
    return PASS_ON;
  const double *x = (const double *)points->data, *y = (const double *)ys->data;
  Curve curve = {(const double *)xs->data, y, xs->shape[0], y[0], y[xs->shape[0] - 1]};
  Py_ssize_t count = size_of(points);
  if (!read_edge(args[3], &curve.left) || !read_edge(args[4], &curve.right) || curve.is_followed_by(x, count)) return PASS_ON;
  Array *results = is_sorted(curve.xs, curve.length) ? new_like(points, bound.float64) : nullptr;
  for (Py_ssize_t done = 0; results && done < count; done += RUN) {
    int32_t places[RUN];
    search_run<double, true>(curve.xs, curve.length, x + done, min(count - done, RUN), places);
    if (!curve.evaluate(x + done, places, min(count - done, RUN), (double *)results->data + done))
      Py_DecRef((PyObject *)results), results = nullptr;
  }
  return results ? (PyObject *)results : PASS_ON;
}

}  // namespace

const Kernel searching_kernels[] = {{"searchsorted", (void *)on_searchsorted}, {"interp", (void *)on_interp}, {}};
