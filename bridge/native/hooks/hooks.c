#include "hooks.h"

static const Kernel *const FAMILIES[] = {product_kernels};

typedef void (*Loop)(char **, const Py_ssize_t *, const Py_ssize_t *, void *);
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

HOT void on_loop(Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) {
  if (rules_for(hook->family) && ((LoopKernel *)hook->kernel)(hook, data, sizes, steps)) hook->runs++;
  else ((Loop)hook->saved)(data, sizes, steps, extra);
}

HOT PyObject *on_entry(Hook *hook, PyObject *self, PyObject *const *args, size_t count, PyObject *keywords,
                       PyObject *tuple) {
  Call call = {hook, self, {args, argument_count(count), keywords, tuple}};
  const Rules *rules = rules_for(hook->family);
  if (!rules) return call_saved(&call);
  hook->runs++;
  return ((EntryKernel *)hook->kernel)(&call, rules);
}

HOT PyObject *on_tuple(Hook *hook, PyObject *self, PyObject *tuple, PyObject *keywords) {
  enum { MAX_ARGUMENTS = 2 * 64 + 1 };
  PyObject *args[MAX_ARGUMENTS];
  Py_ssize_t count = PyTuple_Size(tuple);
  if (count > MAX_ARGUMENTS) return ((TupleEntry)hook->saved)(self, tuple, keywords);
  for (Py_ssize_t i = 0; i < count; i++) args[i] = PyTuple_GetItem(tuple, i);
  return on_entry(hook, self, args, count, keywords, tuple);
}

// NumPy's pointers carry no context of ours, so each hook needs a function to itself. They are
// numbered in octal.
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_LOOP(X) EIGHT(X, 00) EIGHT(X, 01)
#define EACH_VECTOR(X) EIGHT(X, 00) EIGHT(X, 01)
#define EACH_POSITIONAL(X) EIGHT(X, 00)
#define EACH_TUPLE(X) EIGHT(X, 00)

#define COUNT(n) +1
static Hook loops[EACH_LOOP(COUNT)], vectors[EACH_VECTOR(COUNT)], positionals[EACH_POSITIONAL(COUNT)],
    tuples[EACH_TUPLE(COUNT)];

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
} pools[] = {
    [LOOP] = POOL(loops, EACH_LOOP(NAME_LOOP)),
    [VECTOR] = POOL(vectors, EACH_VECTOR(NAME_VECTOR)),
    [POSITIONAL] = POOL(positionals, EACH_POSITIONAL(NAME_POSITIONAL)),
    [TUPLE] = POOL(tuples, EACH_TUPLE(NAME_TUPLE)),
};

static void *kernel_named(PyObject *name) {
  for (size_t family = 0; name && family < sizeof FAMILIES / sizeof *FAMILIES; family++)
    for (const Kernel *kernel = FAMILIES[family]; kernel->name; kernel++)
      if (PyUnicode_CompareWithASCIIString(name, kernel->name) == 0) return kernel->function;
  return name ? PyErr_Format(PyExc_ValueError, "There is no kernel %R.", name) : NULL;
}

// new_hook(row) -> (hook, the function that stands for it)
static PyObject *new_hook(PyObject *self, PyObject *row) {
  Hook hook = {.kernel = kernel_named(object_field(row, "kernel")),
               .convention = number_field(object_field(row, "site"), "convention"),
               .family = number_field(row, "family"),
               .parameter = number_field(row, "parameter"),
               .op = object_field(row, "op"),
               .handler = object_field(row, "handler")};
  if (PyErr_Occurred()) return NULL;
  int32_t number = pools[hook.convention].taken;
  if (number == pools[hook.convention].size) return PyErr_Format(PyExc_ValueError, "The hooks have run out.");
  pools[hook.convention].taken++;
  pools[hook.convention].hooks[number] = hook;
  return Py_BuildValue("kk", &pools[hook.convention].hooks[number], pools[hook.convention].functions[number]);
}

// set_saved(hook, function)
static PyObject *set_saved(PyObject *self, PyObject *args) {
  Hook *hook;
  void *saved;
  if (!PyArg_ParseTuple(args, "kk", &hook, &saved)) return NULL;
  hook->saved = saved;
  return none();
}

static PyObject *count_runs(PyObject *self, PyObject *args) {
  Hook *hook;
  return PyArg_ParseTuple(args, "k", &hook) ? PyLong_FromUnsignedLong(hook->runs) : NULL;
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
    {"count_runs", count_runs, METH_VARARGS},
    {"swap_loop", swap_loop, METH_VARARGS},
    {NULL},
};
