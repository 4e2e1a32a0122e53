// What makes a repeated call on arrays cheap. Python decides; this only looks its decisions up.
#pragma once
#include "python.h"

// The slots of bridge/graph/views.py's class, which Python lays out in alphabetical order.
typedef struct {
  PyObject head;
  PyObject *buffer, *graph, *is_exposed, *nbytes;
} Storage;

// Those of bridge/array/resident.py's class.
typedef struct {
  PyObject head;
  PyObject *base, *dtype, *is_scalar, *offset, *origin, *shape, *storage, *strides, *writable;
} Resident;

// From bridge/array/caching.py.
typedef struct {
  PyObject *resident, *array, *ndarray, *storage, *constants, *integers, *floats, *complexes, *dtypes, *mode, *errors;
  PyObject *profiles, *learn, *heap, *prepare, *check_shuffle, *has_room, *device;
  void **array_api, **ufunc_api;
  Py_ssize_t usual_length, max_length, min_deferred, max_small_calls, max_deferred_arrays, max_bytes_made, large_bytes;
  double derivation_cost, max_credit;
} Settings;
extern Settings given;

// Of the containers within an argument.
enum { MAX_DEPTH = 16 };

// The first slots of the classes of graph.py and cache.py.
typedef struct {
  PyObject head;
  PyObject *calls, *recordings;
} Graph;

typedef struct {
  PyObject head;
  PyObject *exact, *traced;
} Cache;

typedef struct {
  const void *start;
  size_t size;
} Span;

// What a Cache of bridge/graph/cache.py has for these, as new references. Else false.
bool find_in(PyObject *cache, Span key, Span inputs, PyObject **found, PyObject **outputs);

// A call into CPython's module costs more than most of these do, so they read its objects directly.
// They hold from Python 3.12 on.
typedef struct {
  PyObject head;
  Py_ssize_t size;
  union { PyObject **list_items; uint32_t digit; Py_ssize_t hash; };
  char bytes[];
} Builtin;

typedef struct {
  PyObject head;
  Py_ssize_t size;
  const char *name;
  Py_ssize_t basic_size;
} Class;

// No count is this high but that of an immortal object, which must stay as it is.
enum { IMMORTAL = (1 << 30) - 1 };

INLINE Py_ssize_t size_of(PyObject *object) { return ((Builtin *)object)->size; }
INLINE PyObject **items_of(PyObject *tuple) { return (PyObject **)((char *)tuple + ((Class *)tuple->type)->basic_size); }
INLINE PyObject **list_items_of(PyObject *list) { return ((Builtin *)list)->list_items; }
INLINE Span span_of(PyObject *bytes) { return (Span){((Builtin *)bytes)->bytes, size_of(bytes)}; }
INLINE PyObject *held(PyObject *object) { return object->refcount += object->refcount < IMMORTAL, object; }

INLINE void let_go(PyObject *object) {
  if (object && object->refcount > 1 && object->refcount < IMMORTAL) object->refcount--;
  else Py_DecRef(object);
}

// Of an int. In the place of a size, it has its number of digits times 8, and 1 minus its sign.
INLINE int64_t value_of(PyObject *integer) {
  Py_ssize_t tag = size_of(integer);
  return tag < 16 ? (1 - (tag & 3)) * (int32_t)((Builtin *)integer)->digit : PyLong_AsLongLong(integer);
}

// It has no buffer yet.
Storage *new_storage(PyObject *graph, int64_t size);
PyObject *tuple_of(const int64_t *numbers, Py_ssize_t count);

// ---- heap.c ----

INLINE bool is_on_heap(PyObject *value) {
  Storage *storage = value->type == given.array ? (Storage *)((Resident *)value)->storage : NULL;
  return storage && &storage->head != &_Py_NoneStruct && storage->graph == given.heap;
}

PyObject *new_buffer(int64_t size);
// Whether a call that is still to be sent reads or writes it.
bool is_pending(const Storage *storage);
// The bits of `Manner` in bridge/array/caching.py.
enum { INDEXES = 1, MIRRORED = 2, MAKES = 4, AT_ONCE = 8 };
// With no Array of the heap among the arguments, this is a plain call of `function`, unless it MAKES some.
PyObject *call_uncached(PyObject *function, PyObject *of_ndarrays, int manner, PyObject *const *args, Py_ssize_t count, PyObject *names);
PyObject *scalar_of(Resident *array);

// ---- deferring.c ----

// Whether a call on the heap, with these arrays among its arguments, should join the graph.
bool is_worth_deferring(Resident *const *arrays, int count, bool indexes);
void restore_credit(void);
