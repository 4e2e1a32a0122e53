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
  FINDER,      // a dtype's argmax or argmin
  BARE_TUPLE,  // (self, tuple)
  GETTER,      // (self, key)
  SETTER,      // (self, key, value), which gives a status
  CAST,        // the loop that converts one dtype to another
  DRIVER,      // a function of OpenBLAS's, whose kernel is a Pool
} Convention;

// Casts are attached for the dtype of an operand of this size.
enum { MIN_CAST_SIZE = 1024 };

typedef enum { TAKEN, REDUCED, PASSED } Outcome;

// Of the calls that a kernel took. Time is counted only while a profile is open.
typedef struct {
  uint64_t calls;
  double seconds;
} Tally;

// From a Row of bridge/patch/hooks.py, which keeps the objects alive.
typedef struct Hook {
  void *kernel;
  Convention convention;
  uint32_t family;
  int32_t parameter;  // the kernel's own, such as an element type
  double min_size;    // in the kernel's own measure
  PyObject *op, *handler, *waker, *subject;
  bool is_listed;  // whether it is tallied under `op`
  // See ufuncs.c. Once a ufunc has its loops, its entry has nothing to do for small operands.
  uint32_t awake_for;
  bool passes_small;
  void *saved;  // the pointer that it replaced
  void *extra;  // what NumPy passes to that, if it is a loop
  bool was_offered;
  Tally tallies[PASSED];
  struct Hook *earlier;
} Hook;

// Hooks, each with the function that stands for it.
typedef struct {
  Hook *hooks;
  void *const *functions;
  int32_t size, taken;
} Pool;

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

// It runs without the GIL.
typedef Outcome LoopKernel(const Hook *, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps);
// Returns PASS_ON to leave the call to NumPy.
typedef PyObject *EntryKernel(const Call *, const Rules *);
#define PASS_ON ((PyObject *)1)

// Each family lists its kernels, up to one without a name. Rows refer to them by name.
typedef struct {
  const char *name;
  void *function;
  // Set for a kernel that brings its own hook, and the function that stands for it.
  Hook *hook;
  void *entry;
} Kernel;
extern const Kernel product_kernels[], linalg_kernels[], sort_kernels[], convolution_kernels[], ufunc_kernels[],
    moving_kernels[], searching_kernels[], draw_kernels[], gate_kernels[];
// A module that loads later gives its own lists in this way.
#define KERNEL_LISTS(...)                                                                       \
  extern "C" __attribute__((visibility("default"))) const Kernel *const *bridge_kernels(void) { \
    static const Kernel *const LISTS[] = {__VA_ARGS__, nullptr};                                \
    return LISTS;                                                                               \
  }

// Those of the convention VECTOR, up to one without an `op`.
extern Hook *const vector_hooks;
// Of the loop that last ran while a profile was open. The entry that it ran within times it.
extern Tally *SHARED(latest_tally);

// The values are those of Watching in bridge/core/native.py.
typedef enum { UNWATCHED, PROFILING, PROBING } Watching;
extern Watching SHARED(watching);
// The families whose loops need only run: they are on for every caller, and nobody watches.
extern uint32_t SHARED(simply_on);
INLINE void update_simply_on(void) { simply_on = watching || rules_vary ? 0 : current_rules.families; }

// The time to give `tally`, or -1.
INLINE double start(Hook *hook) {
  if (!watching) return -1;
  hook->was_offered = true;
  return hook->is_listed && watching == PROFILING ? read_clock() : -1;
}

INLINE void tally(Hook *hook, Outcome outcome, double started) {
  if (started < 0) return;
  hook->tallies[outcome].calls++;
  hook->tallies[outcome].seconds += read_clock() - started;
}

typedef void Loop(char **, const Py_ssize_t *, const Py_ssize_t *, void *);

PyObject *call_saved(const Call *call);

INLINE PyObject *call_with(PyObject *callable, const Arguments *given) {
  return given->tuple ? PyObject_Call(callable, given->tuple, given->keywords)
                      : PyObject_Vectorcall(callable, given->args, given->count, given->keywords);
}
