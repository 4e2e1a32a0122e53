#include "product_loops.h"

double loop_min_flops = __builtin_inf();
uint32_t loop_runs;
bool loops_attached;
int loops_are_choosy;

typedef void (*Loop)(char **, const Py_ssize_t *, const Py_ssize_t *, void *);
typedef int (*ReplaceLoop)(PyObject *, Loop, const int *, Loop *);
enum { REPLACE_LOOP_SLOT = 30 };

static void run_loop(Type type, Loop saved, char **data, const Py_ssize_t *sizes,
                     const Py_ssize_t *steps, void *extra) {
  Axis batch = {sizes[0], {steps[0], steps[1], steps[2]}};
  Axis rows = {sizes[1], {steps[3], 0, steps[7]}};
  Axis depth = {sizes[2], {steps[4], steps[5], 0}};
  Axis cols = {sizes[3], {0, steps[6], steps[8]}};
  double flops = 2.0 * batch.size * rows.size * depth.size * cols.size;
  bool c_repeats = (rows.size > 1 && !rows.stride[C]) || (cols.size > 1 && !cols.stride[C]) ||
                   (batch.size > 1 && !batch.stride[C]);
  if (flops == 0 || flops < loop_min_flops || c_repeats) return saved(data, sizes, steps, extra);

  // A batch that shares one B is just more rows.
  bool fold = batch.size > 1 && !batch.stride[B];
  Axis folded[2] = {batch, rows};
  int32_t folded_rank = rows.size > 1 ? 2 : 1;
  if (fold && rows.size > 1 && batch.stride[A] == rows.size * rows.stride[A] &&
      batch.stride[C] == rows.size * rows.stride[C]) {
    folded[0] = rows;
    folded[0].size *= batch.size;
    folded_rank = 1;
  }
  Product product = {{data[A], data[B], data[C]}, {type, type, type}, make_group(&batch, !fold),
                     fold ? make_group(folded, folded_rank) : make_group(&rows, rows.size > 1),
                     make_group(&cols, cols.size > 1), make_group(&depth, depth.size > 1)};
  if (multiply(product, loops_are_choosy ? IF_FASTER : ALWAYS)) loop_runs++;
  else saved(data, sizes, steps, extra);
}

#define EACH_LOOP(X) \
  X(NPY_INT, I32) X(NPY_LONG, I32) X(NPY_FLOAT, F32) X(NPY_DOUBLE, F64) X(NPY_CFLOAT, C64) X(NPY_CDOUBLE, C128)

#define DEFINE_LOOP(number, type)                                                          \
  static Loop saved_##number;                                                              \
  static void loop_##number(char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, \
                            void *extra) {                                                 \
    run_loop(type, saved_##number, data, sizes, steps, extra);                             \
  }
EACH_LOOP(DEFINE_LOOP)

static bool swap_loop(ReplaceLoop replace, PyObject *matmul, int number, Loop ours, Loop *saved,
                      bool attach) {
  int signature[3] = {number, number, number};
  Loop previous;
  if (!attach && !*saved) return true;
  if (replace(matmul, attach ? ours : *saved, signature, &previous) != 0) return false;
  if (!attach) *saved = NULL;
  else if (previous != ours) *saved = previous;
  return true;
}

// swap_loops(ufunc_api_capsule, matmul, attach) -> whether every loop was swapped
PyObject *swap_loops(PyObject *self, PyObject *args) {
  PyObject *capsule, *matmul;
  int attach;
  if (!PyArg_ParseTuple(args, "OOp", &capsule, &matmul, &attach)) return NULL;
  void **api = PyCapsule_GetPointer(capsule, NULL);
  if (!api) return NULL;
  bool swapped = true;
#define SWAP(number, type) \
  swapped = swapped && swap_loop(api[REPLACE_LOOP_SLOT], matmul, number, loop_##number, &saved_##number, attach);
  EACH_LOOP(SWAP)
  loops_attached = attach && swapped;
  return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLong(swapped);
}
