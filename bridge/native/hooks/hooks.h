// A hook stands where one of NumPy's function pointers stood, and offers each call to a kernel.
// All frames here are WASM, so Python that a kernel calls may suspend through JSPI.
#pragma once
#include "rules.h"

// The values are those of Convention in bridge/patch/sites.py.
typedef enum {
  LOOP,        // a ufunc's inner loop
  VECTOR,      // (self, args, count, keyword names)
  POSITIONAL,  // (self, args, count)
  TUPLE,       // (self, tuple, dict)
} Convention;

// From a Row of bridge/patch/hooks.py, which keeps the objects alive.
typedef struct {
  void *kernel;
  Convention convention;
  uint32_t family;
  int32_t parameter;  // the kernel's own, such as an element type
  PyObject *op, *handler;
  void *saved;    // the pointer that it replaced
  uint32_t runs;  // the calls that reached an entry's kernel, or that a loop's kernel took
} Hook;

typedef struct {
  PyObject *const *args;
  size_t count;
  PyObject *keywords;
  PyObject *tuple;  // if set, the arguments came as this, and `keywords` is a dict
} Arguments;

typedef struct {
  Hook *hook;
  PyObject *self;
  Arguments given;
} Call;

// Returns false to leave the elements to NumPy's loop. It runs without the GIL.
typedef bool LoopKernel(const Hook *, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps);
typedef PyObject *EntryKernel(const Call *, const Rules *);

// Each family lists its kernels, up to one without a name. Rows refer to them by name.
typedef struct {
  const char *name;
  void *function;
} Kernel;
extern const Kernel product_kernels[];

PyObject *call_saved(const Call *call);

INLINE PyObject *call_with(PyObject *callable, const Arguments *given) {
  return given->tuple ? PyObject_Call(callable, given->tuple, given->keywords)
                      : PyObject_Vectorcall(callable, given->args, given->count, given->keywords);
}
