#include "arguments.h"

static const Kernel *const OWN_KERNELS[] = {product_kernels, linalg_kernels,    sort_kernels, convolution_kernels, ufunc_kernels,
                                            moving_kernels,  searching_kernels, draw_kernels, gate_kernels,        NULL};

Watching watching;
uint32_t simply_on;
static Hook *newest_hook;
Tally *latest_tally;

typedef PyObject *(*Getter)(PyObject *, PyObject *);
typedef int (*Setter)(PyObject *, PyObject *, PyObject *);
typedef PyObject *(*VectorEntry)(PyObject *, PyObject *const *, size_t, PyObject *);
typedef PyObject *(*PositionalEntry)(PyObject *, PyObject *const *, size_t);
typedef PyObject *(*TupleEntry)(PyObject *, PyObject *, PyObject *);

PyObject *call_saved(const Call *call) {
  const Arguments *given = &call->given;
  void *saved = call->hook->saved;
  switch (call->hook->convention) {
    case TUPLE: return ((TupleEntry)saved)(call->self, given->tuple, given->keywords);
    case BARE_TUPLE: return ((Getter)saved)(call->self, given->tuple);
    case GETTER: return ((Getter)saved)(call->self, given->args[0]);
    case SETTER: return ((Setter)saved)(call->self, given->args[0], given->args[1]) ? NULL : none();
    case POSITIONAL: return ((PositionalEntry)saved)(call->self, given->args, given->count);
    default: return ((VectorEntry)saved)(call->self, given->args, given->count, given->keywords);
  }
}

HOT void on_loop(Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) {
  bool is_on = rules_for(hook->family);
  double started = is_on ? start(hook) : -1;
  Outcome outcome = is_on ? ((LoopKernel *)hook->kernel)(hook, data, sizes, steps) : PASSED;
  if (outcome == PASSED) ((Loop *)hook->saved)(data, sizes, steps, extra);
  else tally(hook, outcome, started);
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
  if (count > MAX_ARGUMENTS) return call_saved(&(Call){hook, self, {.keywords = keywords, .tuple = tuple}});
  for (Py_ssize_t i = 0; i < count; i++) args[i] = PyTuple_GetItem(tuple, i);
  return on_entry(hook, self, args, count, keywords, tuple);
}

// Too small for their casts to matter, or to broadcast to many rows.
INLINE bool are_small(PyObject *const *args, size_t count) {
  _Pragma("clang loop unroll(disable)") for (size_t i = 0; i < count; i++) {
    const Array *array = as_array(args[i]);
    if (array && array->ndim && (array->ndim == 1 ? array->shape[0] >= MIN_CAST_SIZE : size_of(array) >= 64)) return false;
  }
  return true;
}

// Most keys are numbers and slices, and must not notice the hook.
INLINE bool starts_with_an_array(PyObject *key) {
  return key->type == bound.ndarray || (key->type == &PyTuple_Type && PyTuple_Size(key) && PyTuple_GetItem(key, 0)->type == bound.ndarray);
}

// NumPy's pointers carry no context of ours, so each hook needs a function to itself. Where its
// kernel brings none, it takes one of these, which are numbered in octal.
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define THIRTY_TWO(X, n, a, b, c, d) EIGHT(X, n##a) EIGHT(X, n##b) EIGHT(X, n##c) EIGHT(X, n##d)
#define SIXTY_FOUR(X, n) THIRTY_TWO(X, n, 0, 1, 2, 3) THIRTY_TWO(X, n, 4, 5, 6, 7)
#define EACH_LOOP(X) SIXTY_FOUR(X, 00) THIRTY_TWO(X, 01, 0, 1, 2, 3)
#define EACH_VECTOR(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02)
#define EACH_TUPLE(X) EIGHT(X, 00) EIGHT(X, 01)
#define EACH_OTHER(X) X(0) X(1) X(2) X(3)

#define COUNT(n) +1
static Hook loops[EACH_LOOP(COUNT)], vectors[EACH_VECTOR(COUNT) + 1], tuples[EACH_TUPLE(COUNT)], positionals[EACH_OTHER(COUNT)],
    bare_tuples[EACH_TUPLE(COUNT)], getters[EACH_OTHER(COUNT)], setters[EACH_OTHER(COUNT)];

Hook *const vector_hooks = vectors;

#define DEFINE_LOOP(n)                                                                              \
  static void loop_##n(char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) { \
    on_loop(&loops[n], data, sizes, steps, extra);                                                  \
  }
#define DEFINE_VECTOR(n)                                                                              \
  static PyObject *vector_##n(PyObject *self, PyObject *const *args, size_t count, PyObject *names) { \
    if (vectors[n].passes_small && !watching && are_small(args, argument_count(count)))               \
      return ((VectorEntry)vectors[n].saved)(self, args, count, names);                               \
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
#define DEFINE_BARE_TUPLE(n) \
  static PyObject *bare_tuple_##n(PyObject *self, PyObject *tuple) { return on_tuple(&bare_tuples[n], self, tuple, NULL); }
#define DEFINE_GETTER(n)                                                            \
  static PyObject *getter_##n(PyObject *self, PyObject *key) {                      \
    if (!starts_with_an_array(key)) return ((Getter)getters[n].saved)(self, key);   \
    return on_entry(&getters[n], self, (PyObject *[]){key}, 1, NULL, NULL);         \
  }
#define DEFINE_SETTER(n)                                                                             \
  static int setter_##n(PyObject *self, PyObject *key, PyObject *value) {                            \
    if (!value || !starts_with_an_array(key)) return ((Setter)setters[n].saved)(self, key, value);   \
    PyObject *done = on_entry(&setters[n], self, (PyObject *[]){key, value}, 2, NULL, NULL);         \
    return Py_DecRef(done), done ? 0 : -1;                                                           \
  }
EACH_LOOP(DEFINE_LOOP)
EACH_VECTOR(DEFINE_VECTOR)
EACH_OTHER(DEFINE_POSITIONAL)
EACH_TUPLE(DEFINE_BARE_TUPLE)
EACH_OTHER(DEFINE_GETTER)
EACH_OTHER(DEFINE_SETTER)
EACH_TUPLE(DEFINE_TUPLE)

#define NAME_LOOP(n) loop_##n,
#define NAME_VECTOR(n) vector_##n,
#define NAME_POSITIONAL(n) positional_##n,
#define NAME_TUPLE(n) tuple_##n,
#define NAME_BARE_TUPLE(n) bare_tuple_##n,
#define NAME_GETTER(n) getter_##n,
#define NAME_SETTER(n) setter_##n,
#define POOL(hooks, ...) {hooks, (void *[]){__VA_ARGS__}, sizeof(void *[]){__VA_ARGS__} / sizeof(void *)}

static Pool pools[CAST + 1] = {
    [LOOP] = POOL(loops, EACH_LOOP(NAME_LOOP)),
    [VECTOR] = POOL(vectors, EACH_VECTOR(NAME_VECTOR)),
    [POSITIONAL] = POOL(positionals, EACH_OTHER(NAME_POSITIONAL)),
    [BARE_TUPLE] = POOL(bare_tuples, EACH_TUPLE(NAME_BARE_TUPLE)),
    [GETTER] = POOL(getters, EACH_OTHER(NAME_GETTER)),
    [SETTER] = POOL(setters, EACH_OTHER(NAME_SETTER)),
    [TUPLE] = POOL(tuples, EACH_TUPLE(NAME_TUPLE)),
};

// kernels_in(a module's lists, or 0 for this one's) -> {name: kernel}
static PyObject *kernels_in(PyObject *self, PyObject *address) {
  const Kernel *const *lists = PyLong_AsVoidPtr(address);
  PyObject *table = PyDict_New();
  for (lists = lists ? lists : OWN_KERNELS; table && *lists; lists++)
    for (const Kernel *kernel = *lists; table && kernel->name; kernel++) {
      PyObject *number = PyLong_FromUnsignedLong((uintptr_t)kernel);
      if (!number || PyDict_SetItemString(table, kernel->name, number)) Py_DecRef(table), table = NULL;
      Py_DecRef(number);
    }
  return table;
}

// new_hook(row, kernel, convention) -> (hook, the function that stands for it)
static PyObject *new_hook(PyObject *self, PyObject *args) {
  PyObject *row;
  const Kernel *kernel;
  Hook made = {.earlier = newest_hook};
  if (!PyArg_ParseTuple(args, "Oki", &row, &kernel, &made.convention)) return NULL;
  made.kernel = kernel->function, made.family = number_field(row, "family");
  made.parameter = number_field(row, "parameter"), made.min_size = number_field(row, "min_size");
  made.op = object_field(row, "op"), made.handler = object_field(row, "handler");
  made.waker = object_field(row, "waker"), made.subject = object_field(row, "subject");
  if (PyErr_Occurred()) return NULL;
  // A product lists itself, and should not pay for the clock twice.
  made.is_listed = made.family != PRODUCTS && PyUnicode_CompareWithASCIIString(made.op, "");
  Pool *pool = made.convention == DRIVER ? kernel->function : &pools[made.convention];
  if (kernel->hook ? kernel->hook->op != NULL : pool->taken == pool->size)
    return PyErr_Format(PyExc_ValueError, "The hooks have run out.");
  newest_hook = kernel->hook ? kernel->hook : &pool->hooks[pool->taken];
  *newest_hook = made;
  return Py_BuildValue("kk", newest_hook, kernel->hook ? kernel->entry : pool->functions[pool->taken++]);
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

// Once hooks have been taken away, those that attach others must look again.
static PyObject *lull(PyObject *self, PyObject *args) {
  hooks_serve_arrays = false;
  for (Hook *hook = newest_hook; hook; hook = hook->earlier) hook->awake_for = 0, hook->passes_small = false;
  return none();
}

static PyObject *watch(PyObject *self, PyObject *wanted) {
  watching = (uintptr_t)PyLong_AsVoidPtr(wanted);
  update_simply_on();
  return none();
}

// tallies() -> [(op, whether it reduced, calls, seconds)]
static PyObject *tallies(PyObject *self, PyObject *args) {
  PyObject *list = Py_BuildValue("[]");
  for (const Hook *hook = newest_hook; hook; hook = hook->earlier)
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
    {"kernels_in", kernels_in, METH_O},
    {"new_hook", new_hook, METH_VARARGS},
    {"lull", lull, METH_VARARGS},
    {"set_saved", set_saved, METH_VARARGS},
    {"was_offered", was_offered, METH_O},
    {"watch", watch, METH_O},
    {"tallies", tallies, METH_VARARGS},
    {"functions_of", functions_of, METH_VARARGS},
    {"swap_loop", swap_loop, METH_VARARGS},
    {NULL},
};
