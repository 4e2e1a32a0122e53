#include "hooks.h"

Bindings bound;
Rules current_rules;
bool rules_vary;

static PyObject *find_rules;
// Set while tasks follow different rules: the context variable that tells them apart, and its
// value when `rules` were read.
static PyObject *scopes_variable, *scopes_read;
// The request for stock NumPy lives in a context variable, so other tasks do not inherit it
// during a suspension. The count only spares the common case the look-up.
static int32_t stock_calls;
// The calls on Arrays that are under way, and the rules that hold when there are none, or else some.
static int32_t array_calls;
static Rules other_rules;
static bool has_other_rules;
bool hooks_serve_arrays;

Kept read_kept(PyObject *kept) {
  static PyObject *names[4];
  static const char *const SPELLINGS[4] = {"loop_min_flops", "spares_thin", "note", "loop_note"};
  PyObject *fields[4];
  for (int i = 0; i < 4; i++) {
    if (!names[i]) names[i] = PyUnicode_InternFromString(SPELLINGS[i]);
    if (!names[i] || !(fields[i] = PyObject_GetAttr(kept, names[i]))) return (Kept){0};
    Py_DecRef(fields[i]);
  }
  return (Kept){PyFloat_AsDouble(fields[0]), fields[1] == &_Py_TrueStruct, fields[2], fields[3]};
}

static bool read_rules(void) {
  static const char *const KINDS[KIND_COUNT] = {[PLAIN] = "plain", [GENERAL] = "general", [UNSIZED] = "unsized",
                                                [OF_VECTORS] = "of_vectors"};
  PyObject *pair = PyObject_CallNoArgs(find_rules);
  if (!pair) return false;
  PyObject *given = PyTuple_GetItem(pair, 0);
  Rules read = {.families = number_field(given, "families")};
  for (Kind kind = 0; kind < KIND_COUNT; kind++) {
    PyObject *bands = object_field(given, KINDS[kind]);
    if (bands && PyTuple_Size(bands) > MAX_BANDS) PyErr_Format(PyExc_ValueError, "too many bands");
    for (int i = 0; !PyErr_Occurred() && i < PyTuple_Size(bands); i++) {
      PyObject *band = PyTuple_GetItem(bands, i);
      double below = number_field(band, "below");
      PyObject *kept = object_field(band, "kept");
      if (kept) read.bands[kind][i] = (Band){below, read_kept(kept)};
    }
  }
  read.memo = PyErr_Occurred() ? NULL : PyTuple_GetItem(pair, 1);
  Py_IncRef(read.memo);
  Py_DecRef(pair);
  if (!read.memo) return false;
  PyObject *replaced = current_rules.memo;
  current_rules = read, has_other_rules = false;
  update_simply_on();
  Py_DecRef(replaced);
  return true;
}

// Borrowed from the context.
static PyObject *value_of(PyObject *variable) {
  PyObject *value = NULL;
  PyContextVar_Get(variable, NULL, &value);
  Py_DecRef(value);
  return value;
}

static void note_scopes(PyObject *scopes) {
  Py_IncRef(scopes);
  Py_DecRef(scopes_read);
  scopes_read = scopes;
}

static bool has_rules_in_context(void) {
  if (stock_calls && value_of(bound.wants_stock)) return false;
  PyObject *scopes = scopes_variable ? value_of(scopes_variable) : scopes_read;
  if (scopes == scopes_read) return true;
  // An inner loop has no way to raise.
  if (!read_rules()) return PyErr_WriteUnraisable(find_rules), false;
  note_scopes(scopes);
  return true;
}

bool find_callers_rules(void) {
  int held = PyGILState_Ensure();
  bool has_rules = has_rules_in_context();
  PyGILState_Release(held);
  return has_rules;
}

static bool switch_rules(void) {
  if (scopes_variable && value_of(scopes_variable) != scopes_read) return note_scopes(value_of(scopes_variable)), read_rules();
  Rules left = current_rules;
  if (has_other_rules) current_rules = other_rules, update_simply_on();
  else {
    Py_IncRef(left.memo);
    if (!read_rules()) return Py_DecRef(left.memo), false;
    Py_DecRef(other_rules.memo);
  }
  return other_rules = left, has_other_rules = true;
}

bool enter_array_call(PyObject *prepare) {
  if (!hooks_serve_arrays) {
    PyObject *done = PyObject_CallNoArgs(prepare);
    if (!done) return false;
    Py_DecRef(done), hooks_serve_arrays = true;
  }
  return array_calls++ || switch_rules() || (array_calls--, false);
}

PyObject *leave_array_call(PyObject *result) {
  if (--array_calls) return result;
  PyObject *error = result ? NULL : PyErr_GetRaisedException();
  if (!switch_rules()) PyErr_WriteUnraisable(find_rules);
  if (error) PyErr_SetRaisedException(error);
  return result;
}

static PyObject *count_array_calls(PyObject *self, PyObject *args) { return PyLong_FromLongLong(array_calls); }

static void count_stock_calls(int32_t change) {
  stock_calls += change;
  rules_vary = stock_calls || scopes_variable;
  update_simply_on();
}

// follow(find_rules, scopes_variable or None). The first gives a table, whose notes must live for
// ever, and a memo.
static PyObject *follow(PyObject *self, PyObject *args) {
  PyObject *find, *variable;
  if (!PyArg_ParseTuple(args, "OO", &find, &variable)) return NULL;
  Py_IncRef(find);
  Py_DecRef(find_rules);
  find_rules = find;
  scopes_variable = variable == &_Py_NoneStruct ? NULL : variable;
  count_stock_calls(0);
  note_scopes(scopes_variable ? value_of(scopes_variable) : NULL);
  return read_rules() ? none() : NULL;
}

static PyObject *bind(PyObject *self, PyObject *given) {
#define OBJECT(name) .name = object_field(given, #name)
  bound = (Bindings){OBJECT(ndarray), OBJECT(generic), OBJECT(intp), OBJECT(float64), OBJECT(add),
                     OBJECT(matmul), OBJECT(vecdot), OBJECT(kept),
                     OBJECT(wants_stock), OBJECT(profiles), OBJECT(make_call), OBJECT(describe),
                     .loop_types = number_field(given, "loop_types"),
                     .thin = read_thin_costs(object_field(given, "thin"))};
  PyObject *capsule = object_field(given, "array_api");
  return capsule && (bound.array_api = PyCapsule_GetPointer(capsule, NULL)) ? none() : NULL;
}

// call_stock(function, *args, **kwargs): all within is done by NumPy's own code.
static PyObject *call_stock(PyObject *self, PyObject *const *args, size_t count, PyObject *keywords) {
  PyObject *token = PyContextVar_Set(bound.wants_stock, &_Py_TrueStruct);
  if (!token) return NULL;
  count_stock_calls(1);
  PyObject *result = PyObject_Vectorcall(args[0], args + 1, count - 1, keywords);
  count_stock_calls(-1);
  PyContextVar_Reset(bound.wants_stock, token);
  Py_DecRef(token);
  return result;
}

PyMethodDef rule_functions[] = {
    {"bind", bind, METH_O},
    {"array_calls", count_array_calls, METH_VARARGS},
    {"follow", follow, METH_VARARGS},
    {"call_stock", call_stock, METH_FASTCALL | METH_KEYWORDS},
    {NULL},
};
