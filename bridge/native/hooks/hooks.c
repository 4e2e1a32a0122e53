#include "hooks.h"

static const Kernel *const FAMILIES[] = {product_kernels, linalg_kernels, arithmetic_kernels, transcendental_kernels,
                                         reduction_kernels, sort_kernels, convolution_kernels};

Watching watching;

typedef PyObject *(*VectorEntry)(PyObject *, PyObject *const *, size_t, PyObject *);
typedef PyObject *(*PositionalEntry)(PyObject *, PyObject *const *, size_t);
typedef PyObject *(*TupleEntry)(PyObject *, PyObject *, PyObject *);

PyObject *call_saved(const Call *call) {
  const Arguments *given = &call->given;
  void *saved = call->hook->saved;
  switch (call->hook->convention) {
    case TUPLE: return ((TupleEntry)saved)(call->self, given->tuple, given->keywords);
    case POSITIONAL: return ((PositionalEntry)saved)(call->self, given->args, given->count);
    default: return ((VectorEntry)saved)(call->self, given->args, given->count, given->keywords);
  }
}

// The time to give `tally`, or -1.
INLINE double start(Hook *hook) {
  if (!watching) return -1;
  hook->was_offered = true;
  // A product lists itself, and should not pay for the clock twice.
  return hook->family == PRODUCTS || watching == PROBING ? -1 : read_clock();
}

INLINE void tally(Hook *hook, Outcome outcome, double started) {
  if (started < 0) return;
  hook->tallies[outcome].calls++;
  hook->tallies[outcome].seconds += read_clock() - started;
}

void on_loop(Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) {
  bool is_on = rules_for(hook->family);
  double started = is_on ? start(hook) : -1;
  Outcome outcome = is_on ? ((LoopKernel *)hook->kernel)(hook, data, sizes, steps) : PASSED;
  if (outcome == PASSED) ((Loop *)hook->saved)(data, sizes, steps, extra);
  else tally(hook, outcome, started);
}

int on_finder(Hook *hook, const char *data, Py_ssize_t count, Py_ssize_t *position, void *array) {
  if (!count || !rules_for(hook->family)) return ((Finder *)hook->saved)(data, count, position, array);
  double started = start(hook);
  *position = ((FinderKernel *)hook->kernel)(data, count);
  tally(hook, TAKEN, started);
  return 0;
}

HOT PyObject *on_entry(Hook *hook, PyObject *self, PyObject *const *args, size_t count, PyObject *keywords,
                       PyObject *tuple) {
  Call call = {hook, self, {args, argument_count(count), keywords, tuple}};
  const Rules *rules = rules_for(hook->family);
  if (!rules) return call_saved(&call);
  double started = start(hook);
  PyObject *result = ((EntryKernel *)hook->kernel)(&call, rules);
  if (result == PASS_ON) return call_saved(&call);
  tally(hook, TAKEN, started);
  return result;
}

HOT PyObject *on_tuple(Hook *hook, PyObject *self, PyObject *tuple, PyObject *keywords) {
  enum { MAX_ARGUMENTS = 2 * 64 + 1 };
  PyObject *args[MAX_ARGUMENTS];
  Py_ssize_t count = PyTuple_Size(tuple);
  if (count > MAX_ARGUMENTS) return ((TupleEntry)hook->saved)(self, tuple, keywords);
  for (Py_ssize_t i = 0; i < count; i++) args[i] = PyTuple_GetItem(tuple, i);
  return on_entry(hook, self, args, count, keywords, tuple);
}

// NumPy's pointers carry no context of ours, so each hook needs a function to itself. Where its
// kernel brings none, it takes one of these, which are numbered in octal.
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define THIRTY_TWO(X, n, a, b, c, d) EIGHT(X, n##a) EIGHT(X, n##b) EIGHT(X, n##c) EIGHT(X, n##d)
#define EACH_LOOP(X) THIRTY_TWO(X, 00, 0, 1, 2, 3) THIRTY_TWO(X, 00, 4, 5, 6, 7) EIGHT(X, 010)
#define EACH_VECTOR(X) THIRTY_TWO(X, 00, 0, 1, 2, 3)
#define EACH_POSITIONAL(X) EIGHT(X, 00)
#define EACH_TUPLE(X) EIGHT(X, 00)

#define COUNT(n) +1
static Hook loops[EACH_LOOP(COUNT)], vectors[EACH_VECTOR(COUNT)], positionals[EACH_POSITIONAL(COUNT)],
    tuples[EACH_TUPLE(COUNT)], *newest;

#define DEFINE_LOOP(n)                                                                              \
  static void loop_##n(char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) { \
    on_loop(&loops[n], data, sizes, steps, extra);                                                  \
  }
#define DEFINE_VECTOR(n)                                                                              \
  static PyObject *vector_##n(PyObject *self, PyObject *const *args, size_t count, PyObject *names) { \
    return on_entry(&vectors[n], self, args, count, names, NULL);                                     \
  }
#define DEFINE_POSITIONAL(n)                                                             \
  static PyObject *positional_##n(PyObject *self, PyObject *const *args, size_t count) { \
    return on_entry(&positionals[n], self, args, count, NULL, NULL);                     \
  }
#define DEFINE_TUPLE(n)                                                             \
  static PyObject *tuple_##n(PyObject *self, PyObject *tuple, PyObject *keywords) { \
    return on_tuple(&tuples[n], self, tuple, keywords);                             \
  }
EACH_LOOP(DEFINE_LOOP)
EACH_VECTOR(DEFINE_VECTOR)
EACH_POSITIONAL(DEFINE_POSITIONAL)
EACH_TUPLE(DEFINE_TUPLE)

#define NAME_LOOP(n) loop_##n,
#define NAME_VECTOR(n) vector_##n,
#define NAME_POSITIONAL(n) positional_##n,
#define NAME_TUPLE(n) tuple_##n,
#define POOL(hooks, ...) {hooks, (void *[]){__VA_ARGS__}, sizeof hooks / sizeof *hooks}

static struct {
  Hook *hooks;
  void **functions;
  int32_t size, taken;
} pools[FINDER + 1] = {
    [LOOP] = POOL(loops, EACH_LOOP(NAME_LOOP)),
    [VECTOR] = POOL(vectors, EACH_VECTOR(NAME_VECTOR)),
    [POSITIONAL] = POOL(positionals, EACH_POSITIONAL(NAME_POSITIONAL)),
    [TUPLE] = POOL(tuples, EACH_TUPLE(NAME_TUPLE)),
};

static const Kernel *kernel_named(PyObject *name) {
  for (size_t family = 0; name && family < sizeof FAMILIES / sizeof *FAMILIES; family++)
    for (const Kernel *kernel = FAMILIES[family]; kernel->name; kernel++)
      if (PyUnicode_CompareWithASCIIString(name, kernel->name) == 0) return kernel;
  return name ? (void *)PyErr_Format(PyExc_ValueError, "There is no kernel %R.", name) : NULL;
}

// new_hook(row) -> (hook, the function that stands for it)
static PyObject *new_hook(PyObject *self, PyObject *row) {
  const Kernel *kernel = kernel_named(object_field(row, "kernel"));
  Hook made = {.kernel = kernel ? kernel->function : NULL,
               .convention = number_field(object_field(row, "site"), "convention"),
               .family = number_field(row, "family"),
               .parameter = number_field(row, "parameter"),
               .min_size = number_field(row, "min_size"),
               .op = object_field(row, "op"),
               .handler = object_field(row, "handler"),
               .earlier = newest};
  if (PyErr_Occurred()) return NULL;
  __auto_type pool = &pools[made.convention];
  if (kernel->hook ? kernel->hook->kernel != NULL : pool->taken == pool->size)
    return PyErr_Format(PyExc_ValueError, "The hooks have run out.");
  newest = kernel->hook ? kernel->hook : &pool->hooks[pool->taken];
  *newest = made;
  return Py_BuildValue("kk", newest, kernel->hook ? kernel->entry : pool->functions[pool->taken++]);
}

// set_saved(hook, function)
static PyObject *set_saved(PyObject *self, PyObject *args) {
  Hook *hook;
  void *saved;
  if (!PyArg_ParseTuple(args, "kk", &hook, &saved)) return NULL;
  hook->saved = saved;
  return none();
}

// was_offered(hook) -> whether a call has reached it while watched, since this was last asked
static PyObject *was_offered(PyObject *self, PyObject *address) {
  Hook *hook = PyLong_AsVoidPtr(address);
  bool offered = hook->was_offered;
  hook->was_offered = false;
  return PyLong_FromUnsignedLong(offered);
}

static PyObject *watch(PyObject *self, PyObject *wanted) {
  watching = (uintptr_t)PyLong_AsVoidPtr(wanted);
  return none();
}

// tallies() -> [(op, whether it reduced, calls, seconds)]
static PyObject *tallies(PyObject *self, PyObject *args) {
  PyObject *list = Py_BuildValue("[]");
  for (const Hook *hook = newest; hook; hook = hook->earlier)
    for (Outcome outcome = TAKEN; list && outcome < PASSED; outcome++) {
      Tally seen = hook->tallies[outcome];
      if (!seen.calls) continue;
      PyObject *item = Py_BuildValue("OiKd", hook->op, outcome == REDUCED, seen.calls, seen.seconds);
      if (!item || PyList_Append(list, item)) Py_DecRef(list), list = NULL;
      Py_DecRef(item);
    }
  return list;
}

// functions_of(array_api_capsule, dtype) -> the address of its PyArray_ArrFuncs
static PyObject *functions_of(PyObject *self, PyObject *args) {
  enum { GET_ARRAY_FUNCTIONS = 365 };
  PyObject *capsule, *dtype;
  void **api = PyArg_ParseTuple(args, "OO", &capsule, &dtype) ? PyCapsule_GetPointer(capsule, NULL) : NULL;
  return api ? PyLong_FromUnsignedLong((uintptr_t)((void *(*)(PyObject *))api[GET_ARRAY_FUNCTIONS])(dtype)) : NULL;
}

// swap_loop(ufunc_api_capsule, ufunc, type numbers as int32, function) -> the one before, or 0
static PyObject *swap_loop(PyObject *self, PyObject *args) {
  enum { REPLACE_LOOP_BY_SIGNATURE = 30 };
  PyObject *capsule, *ufunc, *types;
  void *function, *previous = NULL;
  if (!PyArg_ParseTuple(args, "OOSk", &capsule, &ufunc, &types, &function)) return NULL;
  void **api = PyCapsule_GetPointer(capsule, NULL);
  if (!api) return NULL;
  int (*replace)(PyObject *, void *, const void *, void **) = api[REPLACE_LOOP_BY_SIGNATURE];
  replace(ufunc, function, PyBytes_AsString(types), &previous);
  return PyLong_FromUnsignedLong((uintptr_t)previous);
}

PyMethodDef hook_functions[] = {
    {"new_hook", new_hook, METH_O},
    {"set_saved", set_saved, METH_VARARGS},
    {"was_offered", was_offered, METH_O},
    {"watch", watch, METH_O},
    {"tallies", tallies, METH_VARARGS},
    {"functions_of", functions_of, METH_VARARGS},
    {"swap_loop", swap_loop, METH_VARARGS},
    {NULL},
};
