// Describes a call on arrays, and replays the Recording of bridge/array/caching.py that it finds.
#include "graph.h"

typedef struct {
  PyObject head;
  PyObject *start, *stop, *step;
} Slice;

// The fields of a Recording, and of a Result.
enum { FRAGMENT, IS_LIGHT, HAS_LISTINGS, RESULTS, CONTAINER };
enum { TYPE, DTYPE, IS_SCALAR, WRITABLE, SLOT, RANK };
enum { MAX_WORDS = 2048, MAX_INPUTS = 4096, MAX_ARRAYS = 256 };
// What `cached` was given.
enum { FUNCTION, OF_NDARRAYS, MANNER };

Settings given;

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
  int64_t value = integer->type == &PyLong_Type ? value_of(integer) : PyLong_AsLongLong(integer);
  return (value != -1 || !PyErr_Occurred()) && add_input(value);
}

static bool add_float(double number) { return add_input(__builtin_bit_cast(int64_t, number)); }

static bool add_integers(PyObject *tuple) {
  for (Py_ssize_t i = 0, count = size_of(tuple); i < count; i++)
    if (!add_integer(items_of(tuple)[i])) return false;
  return true;
}

static bool is_among(PyObject *type, PyObject *types) {
  for (Py_ssize_t i = 0, count = size_of(types); i < count; i++)
    if (type == items_of(types)[i]) return true;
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
    bool is_trial = ((Graph *)storage->graph)->recordings == &_Py_NoneStruct;
    if (is_trial || storage->graph != call.storages[0]->graph || !add_integer(storage->nbytes)) return false;
  }
  int flags = (array->is_scalar == &_Py_TrueStruct) | (array->writable == &_Py_TrueStruct) << 1;
  return add_word(place | slot << 8 | flags << 16 | size_of(array->shape) << 18) && add_object(array->dtype) &&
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
  static PyObject *array_type;
  PyObject *type = value->type;
  if (depth++ == MAX_DEPTH || !add_object(type)) return false;
  if (type == array_type) return describe_array((Resident *)value);
  if (value == &_Py_NoneStruct) return true;
  if (type == &PyLong_Type) return add_integer(value);
  if (type == &PyFloat_Type) return add_float(PyFloat_AsDouble(value));
  if (type == &PyUnicode_Type) return describe_text(value);
  if (type == &PySlice_Type) {
    Slice *slice = (Slice *)value;
    return describe(slice->start, depth) && describe(slice->stop, depth) && describe(slice->step, depth);
  }
  if (type == &PyTuple_Type || type == &PyList_Type) {
    PyObject **items = type == &PyList_Type ? list_items_of(value) : items_of(value);
    bool fits = add_word(size_of(value));
    for (Py_ssize_t i = 0; fits && i < size_of(value); i++) fits = describe(items[i], depth);
    return fits;
  }
  if (type == &PyDict_Type) {
    PyObject *name, *item;
    for (Py_ssize_t at = 0; PyDict_Next(value, &at, &name, &item);)
      if (name->type != &PyUnicode_Type || !describe(name, depth) || !describe(item, depth)) return false;
    return add_word(0);
  }
  if (is_among(type, given.constants)) return add_object(value);
  if (is_among(type, given.floats)) return add_float(PyFloat_AsDouble(value));
  if (is_among(type, given.integers)) return add_integer(value);
  if (is_among(type, given.complexes)) return add_float(PyComplex_RealAsDouble(value)) && add_float(PyComplex_ImagAsDouble(value));
  if (!PyType_IsSubtype(type, given.resident)) return false;
  // The next array will most likely be of this class too.
  Py_DecRef(array_type), array_type = held(type);
  return describe_array((Resident *)value);
}

static bool describe_call(PyObject *function, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  PyObject *mode, *errors;
  if (PyContextVar_Get(given.mode, NULL, &mode) != 0 || PyContextVar_Get(given.errors, &_Py_NoneStruct, &errors) != 0) return false;
  let_go(mode), let_go(errors);
  call.words = call.input_count = call.array_count = call.storage_count = 0;
  bool fits = add_object(function) && add_object(mode) && add_word(2 * count + (errors == &_Py_NoneStruct)) &&
              describe(names ? names : &_Py_NoneStruct, 0);
  count += names ? size_of(names) : 0;
  for (Py_ssize_t i = 0; fits && i < count; i++) fits = describe(args[i], 0);
  return fits && call.array_count;
}

// The same few shapes and strides come again and again, so the latest are shared.
PyObject *tuple_of(const int64_t *numbers, Py_ssize_t count) {
  static PyObject *latest[256];
  uint32_t hash = count;
  for (Py_ssize_t i = 0; i < count; i++) hash = (hash + numbers[i]) * 2654435761u;
  PyObject **known = &latest[hash >> 24];
  bool is_same = *known && size_of(*known) == count;
  for (Py_ssize_t i = 0; is_same && i < count; i++) is_same = value_of(items_of(*known)[i]) == numbers[i];
  if (is_same) return held(*known);
  PyObject *tuple = PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; i++) {
    PyObject *item = PyLong_FromLongLong(numbers[i]);
    if (!item) return let_go(tuple), NULL;
    items_of(tuple)[i] = item;
  }
  if (tuple) let_go(*known), *known = held(tuple);
  return tuple;
}

Storage *new_storage(PyObject *graph, int64_t size) {
  Storage *storage = (Storage *)PyType_GenericAlloc(given.storage, 0);
  if (!storage || !(storage->nbytes = PyLong_FromLongLong(size))) return let_go((PyObject *)storage), NULL;
  storage->buffer = &_Py_NoneStruct, storage->graph = held(graph), storage->is_exposed = &_Py_FalseStruct;
  return storage;
}

// `at` has the number of new storages and their sizes, and is moved past them.
static PyObject *make_storages(PyObject *graph, const int64_t **at) {
  Py_ssize_t count = call.storage_count + *(*at)++;
  PyObject *storages = PyTuple_New(count);
  for (Py_ssize_t i = 0; storages && i < count; i++) {
    items_of(storages)[i] = i < call.storage_count ? held(&call.storages[i]->head) : (PyObject *)new_storage(graph, *(*at)++);
    if (!items_of(storages)[i]) return let_go(storages), NULL;
  }
  return storages;
}

// `at` has its offset, shape and strides, and is moved past them.
static PyObject *make_array(PyObject *result, PyObject *storages, const int64_t **at) {
  if (result->type == &PyLong_Type) return held(&call.arrays[value_of(result)]->head);
  Resident *array = (Resident *)PyType_GenericAlloc(items_of(result)[TYPE], 0);
  if (!array) return NULL;
  Py_ssize_t rank = value_of(items_of(result)[RANK]);
  array->dtype = held(items_of(result)[DTYPE]);
  array->is_scalar = held(items_of(result)[IS_SCALAR]);
  array->writable = held(items_of(result)[WRITABLE]);
  array->storage = held(items_of(storages)[value_of(items_of(result)[SLOT])]);
  for (int i = 0; !array->base && array->head.type == given.array && i < call.array_count; i++)
    if (call.arrays[i]->storage == array->storage) array->base = held(call.arrays[i]->base ?: &call.arrays[i]->head);
  bool is_made = (array->offset = PyLong_FromLongLong(**at)) && (array->shape = tuple_of(*at + 1, rank)) &&
                 (array->strides = tuple_of(*at + 1 + rank, rank));
  *at += 1 + 2 * rank;
  return is_made ? &array->head : (let_go(&array->head), NULL);
}

static PyObject *make_results(PyObject *recording, PyObject *storages, const int64_t *at) {
  PyObject *results = items_of(recording)[RESULTS], *container = items_of(recording)[CONTAINER];
  Py_ssize_t count = size_of(results);
  if (container == &_Py_NoneStruct) return count ? make_array(items_of(results)[0], storages, &at) : held(container);
  PyObject *made = (container == &PyList_Type ? PyList_New : PyTuple_New)(count);
  for (Py_ssize_t i = 0; made && i < count; i++) {
    PyObject *array = make_array(items_of(results)[i], storages, &at);
    if (!array) return let_go(made), NULL;
    (container == &PyList_Type ? PyList_SetItem : PyTuple_SetItem)(made, i, array);
  }
  return made;
}

// Whether `Graph.append` would only add the call to the others.
static bool is_uneventful(PyObject *recording, PyObject *calls) {
  for (int i = 0; i < call.storage_count; i++)
    if (call.storages[i]->is_exposed == &_Py_TrueStruct) return false;
  if (items_of(recording)[IS_LIGHT] != &_Py_TrueStruct) return false;
  if (items_of(recording)[HAS_LISTINGS] == &_Py_TrueStruct && size_of(given.profiles)) return false;
  Py_ssize_t length = size_of(calls);
  if (!length || length >= given.max_length) return false;
  return length < given.usual_length || items_of(list_items_of(calls)[0])[0] != items_of(recording)[FRAGMENT];
}

static bool append(PyObject *graph, PyObject *recording, PyObject *storages, PyObject *outputs) {
  PyObject *calls = ((Graph *)graph)->calls;
  PyObject *added = PyTuple_Pack(3, items_of(recording)[FRAGMENT], storages, outputs);
  if (!added) return false;
  PyObject *outcome = NULL;
  bool is_done = is_uneventful(recording, calls) ? PyList_Append(calls, added) == 0
                                                 : (outcome = PyObject_CallMethod(graph, "append", "(O)", added)) != NULL;
  return let_go(outcome), let_go(added), is_done;
}

// The results are made first, since the graph may be sent at once, and must then keep them.
static PyObject *replay(PyObject *graph, PyObject *recording, PyObject *outputs) {
  const int64_t *at = span_of(outputs).start;
  at += 2 + at[0] + at[1];
  PyObject *storages = make_storages(graph, &at), *results = storages ? make_results(recording, storages, at) : NULL;
  bool has_work = items_of(recording)[FRAGMENT] != &_Py_NoneStruct;
  if (results && has_work && !append(graph, recording, storages, outputs)) let_go(results), results = NULL;
  let_go(storages);
  return results;
}

static bool learn(PyObject *function, PyObject *const *args, Py_ssize_t count, PyObject *names, Span key, Span inputs) {
  Py_ssize_t all = count + (names ? size_of(names) : 0);
  PyObject *values = PyTuple_New(all);
  for (Py_ssize_t i = 0; values && i < all; i++) items_of(values)[i] = held(args[i]);
  let_go(PyObject_CallFunction(given.learn, "OONONN", call.storages[0]->graph, function, values, names ? names : &_Py_NoneStruct,
                                  PyBytes_FromStringAndSize(key.start, key.size), PyBytes_FromStringAndSize(inputs.start, inputs.size)));
  return !PyErr_Occurred();
}

// On the heap it is NumPy's own scalar, so the work is done now. An argument that only the caller's
// expression holds is about to die, and so need not be stored.
static PyObject *as_numpy_gives_it(PyObject *result, PyObject *const *args, Py_ssize_t count) {
  if (!result || !is_on_heap(result) || ((Resident *)result)->is_scalar != &_Py_TrueStruct) return result;
  for (Py_ssize_t i = 0; Py_Version >= 0x030E0000 && i < count; i++) {
    if (!is_on_heap(args[i]) || !PyUnstable_Object_IsUniqueReferencedTemporary(args[i])) continue;
    Resident *array = (Resident *)args[i];
    let_go(array->storage), let_go(array->base);
    array->storage = &_Py_NoneStruct, array->base = NULL;
  }
  PyObject *scalar = scalar_of((Resident *)result);
  return let_go(result), scalar;
}

// Whether it is `x[i] = y`, where both have the same memory.
static bool assigns_own_part(PyObject *const *args, Py_ssize_t count) {
  return count == 3 && args[1]->type == &PyLong_Type && is_on_heap(args[2]) && ((Resident *)args[0])->storage == ((Resident *)args[2])->storage;
}

static bool is_integer(PyObject *value) { return value->type == &PyLong_Type || is_among(value->type, given.integers); }

static bool reads_an_element(PyObject *const *args, Py_ssize_t count) {
  if (count != 2) return false;
  bool is_tuple = args[1]->type == &PyTuple_Type;
  Py_ssize_t parts = is_tuple ? size_of(args[1]) : 1;
  for (Py_ssize_t i = 0; i < parts; i++)
    if (!is_integer(is_tuple ? items_of(args[1])[i] : args[1])) return false;
  return parts == size_of(((Resident *)args[0])->shape);
}

// The largest of the storages that a recording would make.
static int64_t largest_made(PyObject *outputs) {
  const int64_t *at = span_of(outputs).start;
  int64_t largest = 0;
  for (int64_t left = *(at += 2 + at[0] + at[1]); left; left--) largest = at[left] > largest ? at[left] : largest;
  return largest;
}

// NULL, with no error set, if the call is not replayed.
static PyObject *replayed(PyObject *function, bool indexes, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  bool has_room = false;
  for (int turn = 0, has_learnt = false; describe_call(function, args, count, names); turn++) {
    PyObject *graph = call.storages[0]->graph, *recording, *outputs, *results = NULL;
    if (graph == given.heap && !turn && !is_worth_deferring(call.arrays, call.array_count, indexes)) return NULL;
    Span key = {call.key, call.words * sizeof *call.key}, inputs = {call.inputs, call.input_count * sizeof *call.inputs};
    if (!find_in(((Graph *)graph)->recordings, key, inputs, &recording, &outputs)) {
      if (PyErr_Occurred() || has_learnt++ || !learn(function, args, count, names, key, inputs)) return NULL;
      continue;
    }
    int64_t largest = graph == given.heap && recording != &_Py_NoneStruct && !has_room ? largest_made(outputs) : 0;
    if (largest < given.large_bytes && recording != &_Py_NoneStruct) results = replay(graph, recording, outputs);
    let_go(recording), let_go(outputs);
    if (largest < given.large_bytes) return as_numpy_gives_it(results, args, count);
    // That runs Python, so the call is described again.
    if (!(has_room = PyObject_CallFunction(given.has_room, "L", largest) == &_Py_TrueStruct)) return NULL;
  }
  return PyErr_Clear(), NULL;
}

static PyObject *call_cached(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  PyObject *function = items_of(self)[FUNCTION];
  int manner = value_of(items_of(self)[MANNER]);
  bool indexes = manner & INDEXES && count && is_on_heap(args[0]);
  if (indexes && assigns_own_part(args, count) && !PyObject_CallNoArgs(given.check_shuffle)) return NULL;
  bool is_idle = given.min_deferred && !size_of(((Graph *)given.heap)->calls);
  bool is_direct = manner & AT_ONCE || (indexes && (is_idle || reads_an_element(args, count)));
  PyObject *results = is_direct ? NULL : replayed(function, indexes, args, count, names);
  if (results || (!is_direct && PyErr_Occurred())) return results;
  return call_uncached(function, items_of(self)[OF_NDARRAYS], manner, args, count, names);
}

// cached(function, of_ndarrays, manner) -> a method that does the same
static PyObject *cached(PyObject *self, PyObject *args) {
  static PyMethodDef definition = {"cached", call_cached, METH_FASTCALL | METH_KEYWORDS};
  PyObject *wrapped = PyCFunction_NewEx(&definition, args, NULL);
  PyObject *method = wrapped ? PyInstanceMethod_New(wrapped) : NULL;
  let_go(wrapped);
  return method;
}

// bind_calls(settings), which must live for ever
static PyObject *bind_calls(PyObject *self, PyObject *settings) {
#define OBJECT(name) .name = object_field(settings, #name)
#define NUMBER(name) .name = number_field(settings, #name)
#define TABLE(name) .name = PyCapsule_GetPointer(object_field(settings, #name), NULL)
  given = (Settings){OBJECT(resident), OBJECT(array), OBJECT(ndarray), OBJECT(storage), OBJECT(constants), OBJECT(integers),
                     OBJECT(floats), OBJECT(complexes), OBJECT(dtypes), OBJECT(mode), OBJECT(errors), OBJECT(profiles),
                     OBJECT(learn), OBJECT(heap), OBJECT(prepare), OBJECT(check_shuffle), TABLE(array_api), TABLE(ufunc_api),
                     NUMBER(usual_length), NUMBER(max_length), NUMBER(min_deferred), NUMBER(max_bytes_made),
                     OBJECT(has_room), OBJECT(device), NUMBER(max_small_calls), NUMBER(max_deferred_arrays),
                     NUMBER(large_bytes), NUMBER(derivation_cost), NUMBER(max_credit)};
  restore_credit();
  return PyErr_Occurred() ? NULL : none();
}

PyMethodDef call_functions[] = {{"cached", cached, METH_VARARGS}, {"bind_calls", bind_calls, METH_O}, {NULL}};
