// The kernels at the entries of ufuncs, and of the methods that run loops of NumPy's choosing.
//
// They have Python attach those loops at the first call, and time the call for the loop that ran,
// which may run once for each short row. They also pass a call on short rows to Python.
#include "arguments.h"
#include "indexing/indexing.h"

enum { MAX_SHORT_ROW = 4, FOR_ITS_LOOPS = 31 };

// `reason` is FOR_ITS_LOOPS, or the type number of an operand whose casts are wanted.
HOT bool ask_to_wake(Hook *hook, int reason) {
  if (watching == PROBING) return true;
  PyObject *is_done = PyObject_CallFunction(hook->waker, "i", reason == FOR_ITS_LOOPS ? -1 : reason);
  hook->awake_for |= (uint32_t)(is_done == &_Py_TrueStruct) << reason;
  return Py_DecRef(is_done), is_done;
}

INLINE bool wake(Hook *hook, int reason) { return hook->awake_for >> reason & 1 || ask_to_wake(hook, reason); }

INLINE bool wake_for(Hook *hook, PyObject *operand) {
  const Array *array = as_array(operand);
  if (!array || array->descriptor->number >= FOR_ITS_LOOPS || size_of(array) < MIN_CAST_SIZE) return true;
  return wake(hook, array->descriptor->number);
}

INLINE bool wake_all(Hook *hook, const Arguments *given) {
  for (size_t i = 0; i < given->count; i++)
    if (!wake_for(hook, given->args[i])) return false;
  return wake(hook, FOR_ITS_LOOPS);
}

HOT PyObject *with_the_clock(const Call *call) {
  Tally *outer = latest_tally;
  latest_tally = NULL;
  double started = read_clock();
  PyObject *result = call_saved(call);
  if (latest_tally) latest_tally->seconds += read_clock() - started;
  latest_tally = outer;
  return result;
}

INLINE PyObject *timed(const Call *call) { return watching == PROFILING ? with_the_clock(call) : call_saved(call); }

// The handler gives None to leave the call to NumPy.
static PyObject *offered_to_python(const Call *call, PyObject *handler) {
  PyObject *result = call_with(handler, &call->given);
  return result == &_Py_NoneStruct ? Py_DecRef(result), timed(call) : result;
}

INLINE Py_ssize_t length_from_end(const Array *array, int back) { return array->ndim < back ? 1 : array->shape[array->ndim - back]; }
INLINE Py_ssize_t step_from_end(const Array *array, int back) {
  return length_from_end(array, back) == 1 ? 0 : array->strides[array->ndim - back];
}

// Whether NumPy would run its loop once for each of many short rows. The row's parameter says
// that it would not for an operand that is one such row.
static bool has_short_rows(const Call *call) {
  const Arguments *given = &call->given;
  Py_ssize_t row = 1, rows = 1;
  double size = 1;
  for (int back = 1, most = 2; back <= most; back++) {
    Py_ssize_t length = 1;
    for (size_t i = 0; i < given->count; i++) {
      const Array *array = as_array(given->args[i]);
      if (array && array->ndim > most) most = array->ndim;
      if (array && length == 1) length = length_from_end(array, back);
    }
    if (back == 1 && ((row = length) < 2 || row > MAX_SHORT_ROW)) return false;
    if (back == 2) rows = length;
    size *= length;
  }
  for (size_t i = 0; size >= row * call->hook->min_size && rows > 1 && i < given->count; i++) {
    const Array *array = as_array(given->args[i]);
    if (!array || (call->hook->parameter && size_of(array) == length_from_end(array, 1))) continue;
    if (step_from_end(array, 2) != row * step_from_end(array, 1)) return true;
  }
  return false;
}

static PyObject *on_ufunc(const Call *call, const Rules *rules) {
  Hook *hook = call->hook;
  bool may_turn = hook->handler != &_Py_NoneStruct && rules->families & ELEMENTWISE;
  if (!wake_all(hook, &call->given)) return NULL;
  hook->passes_small = hook->awake_for >> FOR_ITS_LOOPS;
  return may_turn && has_short_rows(call) ? offered_to_python(call, hook->handler) : timed(call);
}

// Wakes the hook at the entry of the ufunc whose method this is.
static bool wake_owner(const Call *call) {
  for (Hook *owner = vector_hooks; owner->op; owner++)
    if (owner->subject == call->self) return wake_all(owner, &call->given);
  return true;
}

static PyObject *on_method(const Call *call, const Rules *rules) { return wake_owner(call) ? timed(call) : NULL; }

static PyObject *on_at(const Call *call, const Rules *rules) {
  PyObject *result = rules->families & INDEXING && call->self == bound.add ? add_at(call) : PASS_ON;
  return result == PASS_ON ? (wake_owner(call) ? PASS_ON : NULL) : result;
}

// Whether an axis is given, as opposed to all of them.
static bool names_axes(const Arguments *given) {
  PyObject *axis = given->count > 1 ? given->args[1] : NULL, *name, *value;
  for (Py_ssize_t at = 0; !axis && next_keyword(given, &at, &name, &value);)
    if (is_text(name, "axis")) axis = value;
  return axis != &_Py_NoneStruct;
}

static PyObject *on_reduce(const Call *call, const Rules *rules) {
  const Array *array = call->given.count ? as_array(call->given.args[0]) : NULL;
  bool may_turn = array && rules->families & REDUCTIONS;
  if (!wake_owner(call)) return NULL;
  Py_ssize_t row = may_turn ? length_from_end(array, 1) : 0;
  if (row < 2 || row > MAX_SHORT_ROW || size_of(array) < row * call->hook->min_size || !names_axes(&call->given))
    return timed(call);
  PyObject *handler = PyMethod_New(call->hook->handler, call->self);
  PyObject *result = handler ? offered_to_python(call, handler) : NULL;
  return Py_DecRef(handler), result;
}

static PyObject *on_array_method(const Call *call, const Rules *rules) {
  return wake_for(call->hook, call->self) && wake(call->hook, FOR_ITS_LOOPS) ? timed(call) : NULL;
}

const Kernel ufunc_kernels[] = {{"ufunc", on_ufunc},         {"ufunc method", on_method},       {"ufunc.at", on_at},
                                {"ufunc.reduce", on_reduce}, {"array method", on_array_method}, {NULL}};
