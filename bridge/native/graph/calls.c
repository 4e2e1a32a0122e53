// Describes a call on arrays, and replays the Recording of bridge/array/caching.py that it finds.
#include "graph.h"

// The slots of bridge/array/resident.py's class, in alphabetical order.
typedef struct {
  PyObject head;
  PyObject *dtype, *is_scalar, *offset, *origin, *shape, *storage, *strides, *writable;
} Resident;

typedef struct {
  PyObject head;
  PyObject *start, *stop, *step;
} Slice;

// The fields of a Recording, and of a Result.
enum { FRAGMENT, IS_LIGHT, HAS_LISTINGS, RESULTS, CONTAINER };
enum { TYPE, DTYPE, IS_SCALAR, WRITABLE, SLOT, RANK };
enum { MAX_WORDS = 2048, MAX_INPUTS = 4096, MAX_ARRAYS = 256, MAX_DEPTH = 16 };

static struct {
  PyObject *resident, *storage, *constants, *integers, *floats, *mode, *profiles, *learn;
  Py_ssize_t usual_length, max_length;
} given;

// No Python runs between describing a call and making its results, so one serves.
static struct {
  // All that can matter about the call but its numbers, which are the inputs.
  uintptr_t key[MAX_WORDS];
  int64_t inputs[MAX_INPUTS];
  Resident *arrays[MAX_ARRAYS];
  Storage *storages[MAX_ARRAYS];
  int words, input_count, array_count, storage_count;
} call;

static bool add_word(uintptr_t word) { return call.words < MAX_WORDS && (call.key[call.words++] = word, true); }
static bool add_object(PyObject *object) { return add_word((uintptr_t)object); }
static bool add_input(int64_t input) { return call.input_count < MAX_INPUTS && (call.inputs[call.input_count++] = input, true); }

static bool add_integer(PyObject *integer) {
  int overflow;
  int64_t value = PyLong_AsLongLongAndOverflow(integer, &overflow);
  return !overflow && add_input(value);
}

static bool add_float(PyObject *number) {
  union { double value; int64_t bits; } both = {PyFloat_AsDouble(number)};
  return add_input(both.bits);
}

static bool add_integers(PyObject *tuple) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(tuple); i < count; i++)
    if (!add_integer(PyTuple_GetItem(tuple, i))) return false;
  return true;
}

static bool is_among(PyObject *type, PyObject *types, bool or_below) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(types); i < count; i++) {
    PyObject *each = PyTuple_GetItem(types, i);
    if (type == each || (or_below && PyType_IsSubtype(type, each))) return true;
  }
  return false;
}

static bool describe_array(Resident *array) {
  int place = 0, slot = 0;
  while (place < call.array_count && call.arrays[place] != array) place++;
  if (place < call.array_count) return add_word(place);
  Storage *storage = (Storage *)array->storage;
  if (place == MAX_ARRAYS || !storage || &storage->head == &_Py_NoneStruct) return false;
  call.arrays[call.array_count++] = array;
  while (slot < call.storage_count && call.storages[slot] != storage) slot++;
  if (slot == call.storage_count) {
    call.storages[call.storage_count++] = storage;
    if (storage->graph != call.storages[0]->graph || storage->nbytes->type != &PyLong_Type) return false;
    if (!add_integer(storage->nbytes)) return false;
  }
  int flags = (array->is_scalar == &_Py_TrueStruct) | (array->writable == &_Py_TrueStruct) << 1;
  return ATTRIBUTE(storage->graph, "recordings") != &_Py_NoneStruct &&
         add_word(place | slot << 8 | flags << 16 | PyTuple_Size(array->shape) << 18) && add_object(array->dtype) &&
         add_integer(array->offset) && add_integers(array->shape) && add_integers(array->strides);
}

static bool describe_text(PyObject *text) {
  Py_ssize_t size;
  const char *bytes = PyUnicode_AsUTF8AndSize(text, &size);
  bool fits = bytes && add_word(size);
  for (Py_ssize_t at = 0; fits && at < size; at += 4) {
    uintptr_t word = 0;
    __builtin_memcpy(&word, bytes + at, min(size - at, 4));
    fits = add_word(word);
  }
  return fits;
}

// `_StandIns` in caching.py meets the same inputs in the same order.
static bool describe(PyObject *value, int depth) {
  PyObject *type = value->type;
  if (depth++ == MAX_DEPTH || !add_object(type)) return false;
  if (value == &_Py_NoneStruct) return true;
  if (type == &PyLong_Type) return add_integer(value);
  if (type == &PyFloat_Type) return add_float(value);
  if (type == &PyUnicode_Type) return describe_text(value);
  if (type == &PySlice_Type) {
    Slice *slice = (Slice *)value;
    return describe(slice->start, depth) && describe(slice->stop, depth) && describe(slice->step, depth);
  }
  if (type == &PyTuple_Type || type == &PyList_Type) {
    Py_ssize_t length = sequence_length(value);
    bool fits = add_word(length);
    for (Py_ssize_t i = 0; fits && i < length; i++) fits = describe(sequence_item(value, i), depth);
    return fits;
  }
  if (type == &PyDict_Type) {
    PyObject *name, *item;
    for (Py_ssize_t at = 0; PyDict_Next(value, &at, &name, &item);)
      if (name->type != &PyUnicode_Type || !describe(name, depth) || !describe(item, depth)) return false;
    return add_word(0);
  }
  if (PyType_IsSubtype(type, given.resident)) return describe_array((Resident *)value);
  if (is_among(type, given.constants, true)) return add_object(value);
  if (is_among(type, given.floats, false)) return add_float(value);
  return is_among(type, given.integers, false) && add_integer(value);
}

static bool describe_call(PyObject *function, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  PyObject *mode;
  if (PyContextVar_Get(given.mode, NULL, &mode) != 0) return false;
  Py_DecRef(mode);
  call.words = call.input_count = call.array_count = call.storage_count = 0;
  bool fits = add_object(function) && add_object(mode) && add_word(count) && describe(names ? names : &_Py_NoneStruct, 0);
  count += names ? PyTuple_Size(names) : 0;
  for (Py_ssize_t i = 0; fits && i < count; i++) fits = describe(args[i], 0);
  return fits && call.array_count;
}

static PyObject *tuple_of(const int64_t *numbers, Py_ssize_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; i++) {
    PyObject *item = PyLong_FromLongLong(numbers[i]);
    if (!item) return Py_DecRef(tuple), NULL;
    PyTuple_SetItem(tuple, i, item);
  }
  return tuple;
}

// `at` has the number of new storages and their sizes, and is moved past them.
static PyObject *make_storages(PyObject *graph, const int64_t **at) {
  Py_ssize_t count = call.storage_count + *(*at)++;
  PyObject *storages = PyTuple_New(count);
  for (Py_ssize_t i = 0; storages && i < count; i++) {
    if (i < call.storage_count) {
      PyTuple_SetItem(storages, i, held(&call.storages[i]->head));
      continue;
    }
    Storage *storage = (Storage *)PyType_GenericAlloc(given.storage, 0);
    if (storage) PyTuple_SetItem(storages, i, &storage->head);
    if (!storage || !(storage->nbytes = PyLong_FromLongLong(*(*at)++))) return Py_DecRef(storages), NULL;
    storage->buffer = held(&_Py_NoneStruct), storage->graph = held(graph), storage->is_exposed = held(&_Py_FalseStruct);
  }
  return storages;
}

// `at` has its offset, shape and strides, and is moved past them.
static PyObject *make_array(PyObject *result, PyObject *storages, const int64_t **at) {
  if (result->type == &PyLong_Type) return held(&call.arrays[PyLong_AsLong(result)]->head);
  Resident *array = (Resident *)PyType_GenericAlloc(PyTuple_GetItem(result, TYPE), 0);
  if (!array) return NULL;
  Py_ssize_t rank = PyLong_AsLong(PyTuple_GetItem(result, RANK));
  array->dtype = held(PyTuple_GetItem(result, DTYPE));
  array->is_scalar = held(PyTuple_GetItem(result, IS_SCALAR));
  array->writable = held(PyTuple_GetItem(result, WRITABLE));
  array->storage = held(PyTuple_GetItem(storages, PyLong_AsLong(PyTuple_GetItem(result, SLOT))));
  bool is_made = (array->offset = PyLong_FromLongLong(**at)) && (array->shape = tuple_of(*at + 1, rank)) &&
                 (array->strides = tuple_of(*at + 1 + rank, rank));
  *at += 1 + 2 * rank;
  return is_made ? &array->head : (Py_DecRef(&array->head), NULL);
}

static PyObject *make_results(PyObject *recording, PyObject *storages, const int64_t *at) {
  PyObject *results = PyTuple_GetItem(recording, RESULTS), *container = PyTuple_GetItem(recording, CONTAINER);
  Py_ssize_t count = PyTuple_Size(results);
  if (container == &_Py_NoneStruct) return count ? make_array(PyTuple_GetItem(results, 0), storages, &at) : held(container);
  PyObject *made = (container == &PyList_Type ? PyList_New : PyTuple_New)(count);
  for (Py_ssize_t i = 0; made && i < count; i++) {
    PyObject *array = make_array(PyTuple_GetItem(results, i), storages, &at);
    if (!array) return Py_DecRef(made), NULL;
    (container == &PyList_Type ? PyList_SetItem : PyTuple_SetItem)(made, i, array);
  }
  return made;
}

// Whether `Graph.append` would only add the call to the others.
static bool is_uneventful(PyObject *recording, PyObject *calls) {
  for (int i = 0; i < call.storage_count; i++)
    if (call.storages[i]->is_exposed == &_Py_TrueStruct) return false;
  if (PyTuple_GetItem(recording, IS_LIGHT) != &_Py_TrueStruct) return false;
  if (PyTuple_GetItem(recording, HAS_LISTINGS) == &_Py_TrueStruct && PyList_Size(given.profiles)) return false;
  Py_ssize_t length = PyList_Size(calls);
  if (!length || length >= given.max_length) return false;
  return length < given.usual_length || PyTuple_GetItem(PyList_GetItem(calls, 0), 0) != PyTuple_GetItem(recording, FRAGMENT);
}

static bool append(PyObject *graph, PyObject *recording, PyObject *storages, PyObject *outputs) {
  PyObject *calls = ATTRIBUTE(graph, "calls");
  PyObject *added = calls ? PyTuple_Pack(3, PyTuple_GetItem(recording, FRAGMENT), storages, outputs) : NULL;
  if (!added) return false;
  if (is_uneventful(recording, calls)) PyList_Append(calls, added);
  else Py_DecRef(PyObject_CallMethod(graph, "append", "(O)", added));
  Py_DecRef(added);
  return !PyErr_Occurred();
}

// The results are made first, since the graph may be sent at once, and must then keep them.
static PyObject *replay(PyObject *graph, PyObject *recording, PyObject *outputs) {
  const int64_t *at = span_of(outputs).start;
  at += 2 + at[0] + at[1];
  PyObject *storages = make_storages(graph, &at), *results = storages ? make_results(recording, storages, at) : NULL;
  bool has_work = PyTuple_GetItem(recording, FRAGMENT) != &_Py_NoneStruct;
  if (results && has_work && !append(graph, recording, storages, outputs)) Py_DecRef(results), results = NULL;
  Py_DecRef(storages);
  return results;
}

static bool learn(PyObject *function, PyObject *const *args, Py_ssize_t count, PyObject *names, Span key, Span inputs) {
  Py_ssize_t all = count + (names ? PyTuple_Size(names) : 0);
  PyObject *values = PyTuple_New(all);
  for (Py_ssize_t i = 0; values && i < all; i++) PyTuple_SetItem(values, i, held(args[i]));
  Py_DecRef(PyObject_CallFunction(given.learn, "OONONN", call.storages[0]->graph, function, values, names ? names : &_Py_NoneStruct,
                                  PyBytes_FromStringAndSize(key.start, key.size), PyBytes_FromStringAndSize(inputs.start, inputs.size)));
  return !PyErr_Occurred();
}

static PyObject *call_cached(PyObject *function, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  for (int turn = 0; turn < 2; turn++) {
    if (!describe_call(function, args, count, names)) {
      PyErr_Clear();
      break;
    }
    PyObject *graph = call.storages[0]->graph, *recording, *outputs;
    Span key = {call.key, call.words * sizeof *call.key}, inputs = {call.inputs, call.input_count * sizeof *call.inputs};
    if (find_in(ATTRIBUTE(graph, "recordings"), key, inputs, &recording, &outputs)) {
      bool is_recorded = recording != &_Py_NoneStruct;
      PyObject *results = is_recorded ? replay(graph, recording, outputs) : NULL;
      Py_DecRef(recording), Py_DecRef(outputs);
      if (is_recorded) return results;
      break;
    }
    if (PyErr_Occurred() || (!turn && !learn(function, args, count, names, key, inputs))) return NULL;
  }
  return PyObject_Vectorcall(function, args, count, names);
}

// cached(function) -> a method that does the same
static PyObject *cached(PyObject *self, PyObject *function) {
  static PyMethodDef definition = {"cached", call_cached, METH_FASTCALL | METH_KEYWORDS};
  PyObject *wrapped = PyCFunction_NewEx(&definition, function, NULL);
  PyObject *method = wrapped ? PyInstanceMethod_New(wrapped) : NULL;
  Py_DecRef(wrapped);
  return method;
}

// bind_calls(settings), which must live for ever
static PyObject *bind_calls(PyObject *self, PyObject *settings) {
#define OBJECT(name) .name = object_field(settings, #name)
  given = (typeof(given)){OBJECT(resident), OBJECT(storage), OBJECT(constants), OBJECT(integers), OBJECT(floats),
                          OBJECT(mode), OBJECT(profiles), OBJECT(learn),
                          .usual_length = number_field(settings, "usual_length"),
                          .max_length = number_field(settings, "max_length")};
  return PyErr_Occurred() ? NULL : none();
}

PyMethodDef call_functions[] = {{"cached", cached, METH_O}, {"bind_calls", bind_calls, METH_O}, {NULL}};
