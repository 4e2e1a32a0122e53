// The kernels of the linalg family. They keep small matrices from LAPACK's module, and load it.
#include "hooks.h"
#include "linalg/entry.h"

static LinalgEntry *entry;
static bool has_tried;

__attribute__((visibility("default"))) extern PyObject *PyExc_MemoryError;

// The handler returns the module's entry, or 0. If it raises, the next call tries again.
static void load(const Hook *hook) {
  int held = PyGILState_Ensure();
  PyObject *address = PyObject_CallNoArgs(hook->handler);
  if (address) entry = PyLong_AsVoidPtr(address), has_tried = true;
  else if (PyErr_Occurred() == PyExc_MemoryError) PyErr_Clear();
  else PyErr_WriteUnraisable(hook->handler);
  Py_DecRef(address);
  PyGILState_Release(held);
}

static Outcome offer(const Hook *hook, double rows, double cols, char **data, const Py_ssize_t *sizes,
                     const Py_ssize_t *steps) {
  // Even NumPy's own LAPACK would take the engine a while to compile.
  if (watching == PROBING) return TAKEN;
  // The row gives the least side of a square. Another shape needs that area, and a quarter of that side.
  double shorter = rows < cols ? rows : cols, longer = rows + cols - shorter;
  if (!sizes[0] || shorter * longer < hook->min_size * hook->min_size || 4 * shorter < hook->min_size) return PASSED;
  if (!has_tried) load(hook);
  if (!entry) return PASSED;
  entry(hook->parameter, hook->saved, data, sizes, steps);
  return TAKEN;
}

static Outcome on_square(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return offer(hook, sizes[1], sizes[1], data, sizes, steps);
}

static Outcome on_rectangle(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return offer(hook, sizes[1], sizes[2], data, sizes, steps);
}

const Kernel linalg_kernels[] = {{"square linalg", on_square}, {"rectangular linalg", on_rectangle}, {NULL}};
