// What NumPy's product functions point at while we are installed. All frames here are WASM, so
// a Python handler may suspend through JSPI.
#include "product_loops.h"
#include "sizing.h"

// The numbers are those of ENTRY_POINTS in bridge/patch/hooks.py.
typedef enum { MATMUL, DOT, DOT_METHOD, INNER, EINSUM, EINSUM_OF_TUPLE, HOOK_COUNT } Hook;
typedef PyObject *(*Entry)(PyObject *, PyObject *const *, size_t, PyObject *);
typedef PyObject *(*PositionalEntry)(PyObject *, PyObject *const *, size_t);
typedef PyObject *(*TupleEntry)(PyObject *, PyObject *, PyObject *);

#define NEVER __builtin_inf()

static struct {
  void *saved;
  PyObject *handler;
} hooks[HOOK_COUNT];

static struct {
  double min_loop_flops;     // for calls that the inner loop can take without Python
  double min_planned_flops;  // for those that Python must plan
  double max_loop_flops;     // from here up, Python weighs the other backends
  int see_small, see_unusual;
} settings = {NEVER, NEVER, 0, 0, 0};

static PyObject *matmul_ufunc;
// The request for stock NumPy lives in a context variable, so other tasks do not inherit it
// during a suspension. The count only spares the common case the look-up.
static PyObject *wants_stock_variable;
static int32_t stock_calls;

static bool wants_stock(void) {
  PyObject *value = NULL;
  if (!stock_calls) return false;
  PyContextVar_Get(wants_stock_variable, NULL, &value);
  Py_DecRef(value);
  return value != NULL;
}

typedef struct {
  Hook hook;
  PyObject *self;
  PyObject *const *args;
  size_t count;
  PyObject *keywords;
  PyObject *tuple;  // if set, the call came as this and a dict of keywords
} Call;

INLINE PyObject *call_numpy(const Call *call, double min_flops) {
  void *saved = hooks[call->hook].saved;
  double outer = loop_min_flops;
  loop_min_flops = min_flops;
  PyObject *result = call->tuple ? ((TupleEntry)saved)(call->self, call->tuple, call->keywords)
                     : call->hook == INNER
                         ? ((PositionalEntry)saved)(call->self, call->args, call->count)
                         : ((Entry)saved)(call->self, call->args, call->count, call->keywords);
  loop_min_flops = outer;
  return result;
}

// A handler returns the result, or (loop_min_flops, finished) to leave the call to NumPy. NumPy
// then runs with no Python frame of ours above it, so its warnings point at the user's line.
static PyObject *call_handler(const Call *call, PyObject *const *args, size_t count) {
  PyObject *handler = hooks[call->hook].handler;
  PyObject *verdict = call->tuple ? PyObject_Call(handler, call->tuple, call->keywords)
                                  : PyObject_Vectorcall(handler, args, count, call->keywords);
  if (!verdict || verdict->type != &PyTuple_Type) return verdict;
  PyObject *finished, *result = NULL;
  double min_flops;
  uint32_t runs_before = loop_runs;
  if (PyArg_ParseTuple(verdict, "dO", &min_flops, &finished)) result = call_numpy(call, min_flops);
  if (result && finished != &_Py_NoneStruct) {
    PyObject *outcome = PyObject_CallFunction(finished, "Oi", result, loop_runs != runs_before);
    if (!outcome) Py_DecRef(result), result = NULL;
    Py_DecRef(outcome);
  }
  Py_DecRef(verdict);
  return result;
}

// `args` are the call's own, with `self` put first for a method.
INLINE PyObject *dispatch(const Call *call, PyObject *const *args, size_t count, double flops,
                          bool loop_can_take_it) {
  if (wants_stock()) return call_numpy(call, NEVER);
  bool loops_wanted = settings.max_loop_flops > 0;
  if (flops == UNUSUAL)
    return settings.see_unusual ? call_handler(call, args, count)
                                : call_numpy(call, loops_wanted ? settings.min_loop_flops : NEVER);
  if (settings.see_small) return call_handler(call, args, count);
  if (flops < settings.min_loop_flops) return call_numpy(call, NEVER);
  if (loop_can_take_it && suits_inner_loop(args[0], args[1])) {
    bool as_matmul = call->hook == MATMUL;
    if (!loops_attached || flops >= settings.max_loop_flops) return call_handler(call, args, count);
    if (as_matmul) return call_numpy(call, 0);
    // On matching vectors and matrices, dot is matmul.
    Array *a = (Array *)args[0], *b = (Array *)args[1];
    if (a->ndim <= 2 && b->ndim <= 2 && a->shape[a->ndim - 1] == b->shape[0])
      return call_numpy(&(Call){MATMUL, matmul_ufunc, args, 2, NULL}, 0);
  }
  if (flops < settings.min_planned_flops) return call_numpy(call, NEVER);
  return call_handler(call, args, count);
}

static PyObject *on_matmul(PyObject *self, PyObject *const *args, size_t flagged, PyObject *keywords) {
  size_t count = argument_count(flagged);
  double flops = count >= 2 ? matmul_flops(args[0], args[1]) : UNUSUAL;
  return dispatch(&(Call){MATMUL, self, args, flagged, keywords}, args, count, flops,
                  count == 2 && !keywords);
}

INLINE PyObject *dispatch_dot(const Call *call, PyObject *const *args, size_t count) {
  // Operands passed by keyword are rare enough for Python to sort out.
  double flops = count >= 2 ? dot_flops(args[0], args[1]) : NEVER;
  return dispatch(call, args, count, flops, count == 2 && !call->keywords);
}

static PyObject *on_dot(PyObject *self, PyObject *const *args, size_t count, PyObject *keywords) {
  return dispatch_dot(&(Call){DOT, self, args, count, keywords}, args, count);
}

static PyObject *on_dot_method(PyObject *self, PyObject *const *args, size_t count, PyObject *keywords) {
  Call call = {DOT_METHOD, self, args, count, keywords};
  size_t given = count + (keywords ? PyTuple_Size(keywords) : 0);
  if (given < 1 || given > 2) return call_numpy(&call, NEVER);
  PyObject *with_self[3] = {self, args[0], given == 2 ? args[1] : NULL};
  return dispatch_dot(&call, with_self, count + 1);
}

static PyObject *on_inner(PyObject *self, PyObject *const *args, size_t count) {
  double flops = count == 2 ? dot_flops(args[0], args[1]) : UNUSUAL;
  return dispatch(&(Call){INNER, self, args, count, NULL}, args, count, flops, false);
}

static PyObject *on_einsum(PyObject *self, PyObject *const *args, size_t count, PyObject *keywords) {
  return dispatch(&(Call){EINSUM, self, args, count, keywords}, args, count,
                  einsum_flops(args, count), false);
}

// NumPy 2.0 and 2.1.
static PyObject *on_einsum_of_tuple(PyObject *self, PyObject *tuple, PyObject *keywords) {
  enum { MAX_ARGUMENTS = 2 * 64 + 1 };
  PyObject *args[MAX_ARGUMENTS];
  Py_ssize_t count = PyTuple_Size(tuple);
  Call call = {EINSUM_OF_TUPLE, self, args, count, keywords, tuple};
  if (count > MAX_ARGUMENTS) return call_numpy(&call, NEVER);
  for (Py_ssize_t i = 0; i < count; i++) args[i] = PyTuple_GetItem(tuple, i);
  return dispatch(&call, args, count, einsum_flops(args, count), false);
}

// bind(ndarray, matmul, wants_stock_variable). Python keeps all three alive.
static PyObject *bind(PyObject *self, PyObject *args) {
  return PyArg_ParseTuple(args, "OOO", &ndarray_type, &matmul_ufunc, &wants_stock_variable) ? none() : NULL;
}

// arm(hook, current_pointer or 0, handler) -> (trampoline, saved). Python keeps the handler alive.
static PyObject *arm(PyObject *self, PyObject *args) {
  void *trampolines[HOOK_COUNT] = {on_matmul, on_dot, on_dot_method, on_inner, on_einsum,
                                   on_einsum_of_tuple};
  unsigned int hook;
  void *current;
  PyObject *handler;
  if (!PyArg_ParseTuple(args, "IkO", &hook, &current, &handler)) return NULL;
  if (current && current != trampolines[hook]) hooks[hook].saved = current;
  hooks[hook].handler = handler;
  return Py_BuildValue("kk", trampolines[hook], hooks[hook].saved);
}

static PyObject *configure(PyObject *self, PyObject *args) {
  loops_are_choosy = false;
  return PyArg_ParseTuple(args, "dddpp|p", &settings.min_loop_flops, &settings.min_planned_flops,
                          &settings.max_loop_flops, &settings.see_small, &settings.see_unusual,
                          &loops_are_choosy)
             ? none() : NULL;
}

// call_stock(function, *args, **kwargs): every product within goes to NumPy's own code.
static PyObject *call_stock(PyObject *self, PyObject *const *args, size_t count, PyObject *keywords) {
  PyObject *token = PyContextVar_Set(wants_stock_variable, &_Py_TrueStruct);
  if (!token) return NULL;
  stock_calls++;
  PyObject *result = PyObject_Vectorcall(args[0], args + 1, count - 1, keywords);
  stock_calls--;
  PyContextVar_Reset(wants_stock_variable, token);
  Py_DecRef(token);
  return result;
}

static PyObject *count_loop_runs(PyObject *self, PyObject *args) {
  return PyLong_FromUnsignedLong(loop_runs);
}

PyMethodDef hook_functions[] = {
    {"bind", bind, METH_VARARGS},
    {"arm", arm, METH_VARARGS},
    {"configure", configure, METH_VARARGS},
    {"swap_loops", swap_loops, METH_VARARGS},
    {"loop_runs", count_loop_runs, METH_VARARGS},
    {"call_stock", call_stock, METH_FASTCALL | METH_KEYWORDS},
    {NULL},
};
