// Sums down the columns of short rows, which NumPy would add with a call of its loop for each row.
#include "arrays.h"

namespace {

// A row has four elements at most. The places of those that it lacks are 0.
template <class T> HOT void add_rows(T *sums, const char *at, Py_ssize_t count, Py_ssize_t step, const Py_ssize_t *places) {
  T running[4] = {sums[0], sums[1], sums[2], sums[3]};
  Py_ssize_t offsets[4] = {0, places[1], places[2], places[3]};
  for (; count--; at += step) UNROLL for (int i = 0; i < 4; i++) running[i] += *(const T *)(at + offsets[i]);
  UNROLL for (int i = 0; i < 4; i++) sums[i] = running[i];
}

// add_columns(terms, totals): the first is blocks × rows × columns, and the second lacks its rows.
// That is filled with the zero from which NumPy starts.
PyObject *add_columns(PyObject *, PyObject *const *args, size_t) {
  const Array *terms = (Array *)args[0], *totals = (Array *)args[1];
  Py_ssize_t rows = terms->shape[1], columns = terms->shape[2], places[4] = {};
  for (int i = 0; i < columns; i++) places[i] = i * terms->strides[2];
  auto add = [&]<class T>(T *total) {
    for (Py_ssize_t block = 0; block < terms->shape[0]; block++, total += columns) {
      T sums[4] = {total[0], total[0], total[0], total[0]};
      for (Py_ssize_t row = 0; row < rows; row += 4096)
        add_rows(sums, terms->data + block * terms->strides[0] + row * terms->strides[1], min(rows - row, 4096), terms->strides[1], places);
      UNROLL for (int i = 0; i < 4; i++)
        if (i < columns) total[i] = sums[i];
    }
  };
  item_bytes(terms) == 4 ? add((float *)totals->data) : add((double *)totals->data);
  return none();
}

}  // namespace

extern "C" {
PyMethodDef column_functions[] = {{"add_columns", (void *)add_columns, METH_FASTCALL}, {}};
}
