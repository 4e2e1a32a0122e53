// When a call on the heap joins the graph, by the figures of bridge/array/deferring.py.
#include "graph.h"

// In elements, and the small calls that have come in a row.
static double credit;
static int small_calls;

void restore_credit(void) { credit = given.max_credit; }

static bool is_exposed(const Storage *storage) {
  return storage->is_exposed == &_Py_TrueStruct || (storage->buffer != &_Py_NoneStruct && storage->buffer->refcount > 1);
}

static double broadcast_size(Resident *const *arrays, int count) {
  int64_t sizes[NPY_MAXDIMS];
  int rank = 0;
  for (int i = 0; i < count; i++)
    for (int back = 0, own = size_of(arrays[i]->shape); back < own; back++) {
      int64_t size = value_of(items_of(arrays[i]->shape)[own - 1 - back]);
      if (back == rank) sizes[rank++] = size;
      else if (size > sizes[back]) sizes[back] = size;
    }
  double size = 1;
  while (rank--) size *= sizes[rank];
  return size;
}

bool is_worth_deferring(Resident *const *arrays, int count, bool indexes) {
  for (int i = 0; i < count; i++)
    if (is_exposed((Storage *)arrays[i]->storage)) return false;
  if (!given.min_deferred) return true;
  double size = indexes ? 0 : broadcast_size(arrays, count);
  small_calls = size < given.min_deferred ? min(small_calls, given.max_small_calls) + 1 : 0;
  if (!small_calls && credit < given.max_credit) credit += size;
  if (credit < 0 || count > given.max_deferred_arrays || small_calls > given.max_small_calls) return false;
  for (int i = 0; small_calls && i < count; i++)
    if (is_pending((Storage *)arrays[i]->storage)) return true;
  return !small_calls;
}

// charge(operations), for deriving so many
static PyObject *charge(PyObject *self, PyObject *operations) {
  if (given.min_deferred) credit -= value_of(operations) * given.derivation_cost;
  return none();
}

PyMethodDef deferring_functions[] = {{"charge", charge, METH_O}, {NULL}};
