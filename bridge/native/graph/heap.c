// Lets NumPy make a call on Arrays of the heap: it is given ndarrays on their memory, and the
// ndarrays that it returns become Arrays.
#include "graph.h"
#include "hooks/rules.h"

enum { MAX_MET = 32, NPY_OWNDATA = 4, NPY_ALIGNED = 0x100 };

// The arrays that a call has met. Each `view` is an ndarray, and its `array` is what stands for it.
typedef struct {
  int count;
  bool has_array;
  struct { PyObject *view, *array; } met[MAX_MET];
} Visit;

static void note(Visit *visit, PyObject *view, PyObject *array) {
  if (visit->count < MAX_MET) visit->met[visit->count].view = view, visit->met[visit->count++].array = array;
}

static Array *new_ndarray(PyObject *dtype, int rank, const Py_ssize_t *shape, const Py_ssize_t *strides, char *data, int flags) {
  return ((NewArray *)given.array_api[NEW_FROM_DESCRIPTOR])(given.ndarray, held(dtype), rank, shape, strides, data, flags, NULL);
}

PyObject *new_buffer(int64_t size) {
  if (size > INT32_MAX) return PyErr_NoMemory();
  Py_ssize_t length = size;
  return (PyObject *)new_ndarray(items_of(given.dtypes)[NPY_UBYTE], 1, &length, NULL, NULL, 0);
}

bool is_pending(const Storage *storage) {
  PyObject *calls = ((Graph *)given.heap)->calls;
  for (Py_ssize_t i = size_of(calls); i--;) {
    PyObject *storages = items_of(list_items_of(calls)[i])[1];
    for (Py_ssize_t slot = size_of(storages); slot--;)
      if (items_of(storages)[slot] == &storage->head) return true;
  }
  return false;
}

// Waiting calls keep their operands alive, so only so much may be made before they are sent.
static int64_t bytes_made;

static bool flush(void) {
  bytes_made = 0;
  PyObject *done = PyObject_CallMethod(given.heap, "flush", NULL);
  return let_go(done), done;
}

// All work on it is done on return. While the view lives, later work is done at once.
static PyObject *view_of(Resident *array) {
  Storage *storage = (Storage *)array->storage;
  if (is_pending(storage) && !flush()) return NULL;
  if (storage->buffer == &_Py_NoneStruct) {
    PyObject *buffer = new_buffer(value_of(storage->nbytes));
    if (!buffer) return NULL;
    storage->buffer = buffer;
  }
  Array *buffer = (Array *)storage->buffer, *view;
  int flags = array->writable == &_Py_TrueStruct ? NPY_WRITEABLE : 0;
  if (storage->is_exposed == &_Py_TrueStruct) view = new_ndarray(array->dtype, buffer->ndim, buffer->shape, buffer->strides, buffer->data, flags);
  else {
    Py_ssize_t shape[NPY_MAXDIMS], strides[NPY_MAXDIMS], rank = size_of(array->shape), size = bytes_of((Descriptor *)array->dtype);
    for (int axis = 0; axis < rank; axis++)
      shape[axis] = value_of(items_of(array->shape)[axis]), strides[axis] = size * value_of(items_of(array->strides)[axis]);
    view = new_ndarray(array->dtype, rank, shape, strides, buffer->data + size * value_of(array->offset), flags);
  }
  if (view) view->base = held(&buffer->head);
  return (PyObject *)view;
}

// A new reference to the same with ndarrays in the place of Arrays. Containers without any stay themselves.
static PyObject *lent(PyObject *value, Visit *visit, int depth) {
  PyObject *type = value->type, *result = NULL;
  if (is_on_heap(value)) {
    visit->has_array = true;
    for (int i = 0; i < visit->count; i++)
      if (visit->met[i].array == value) return held(visit->met[i].view);
    if ((result = view_of((Resident *)value))) note(visit, result, value);
    return result;
  }
  if (type == given.ndarray) note(visit, value, value);
  if (value == given.array) return held(given.ndarray);
  if (depth++ == MAX_DEPTH) return held(value);
  if (type == &PyTuple_Type || type == &PyList_Type) {
    bool is_list = type == &PyList_Type;
    for (Py_ssize_t i = 0; i < size_of(value); i++) {
      PyObject *item = (is_list ? list_items_of(value) : items_of(value))[i], *changed = lent(item, visit, depth);
      if (changed == item) let_go(changed);
      else if (!changed || !(result = result ?: PySequence_List(value))) return let_go(changed), let_go(result), NULL;
      else PyList_SetItem(result, i, changed);
    }
    if (!result || is_list) return result ?: held(value);
    PyObject *tuple = PySequence_Tuple(result);
    return let_go(result), tuple;
  }
  PyObject *name, *item;
  // Only that of `__array_function__`, since an array of objects may be about to hold any other.
  for (Py_ssize_t at = 0; type == &PyDict_Type && depth == 1 && PyDict_Next(value, &at, &name, &item);) {
    PyObject *changed = lent(item, visit, depth);
    bool is_set = changed == item || (changed && (result = result ?: PyDict_Copy(value)) && PyObject_SetItem(result, name, changed) == 0);
    let_go(changed);
    if (!is_set) return let_go(result), NULL;
  }
  return result ?: held(value);
}

// NumPy's own object for it, if it is of the numbers that kernels know. Borrowed.
static PyObject *plain_dtype(const Array *array) {
  if (!item_bytes(array)) return NULL;
  PyObject *dtype = items_of(given.dtypes)[array->descriptor->number], *own = &array->descriptor->head;
  return own == dtype || object_field(own, "metadata") == &_Py_NoneStruct ? dtype : NULL;
}

// Whether each of its elements is a whole one of the owner's memory, and may be written on its own.
static bool lies_plainly_in(const Array *view, const Array *owner) {
  if (!(owner->flags & NPY_OWNDATA) || !plain_dtype(view) || !plain_dtype(owner) || view->flags & NPY_WARN_ON_WRITE) return false;
  Py_ssize_t distances = view->data - owner->data;
  for (int axis = 0; axis < view->ndim; axis++) {
    if (!view->strides[axis] && view->shape[axis] > 1 && view->flags & NPY_WRITEABLE) return false;
    distances |= view->strides[axis];
  }
  return !(distances & (item_bytes(view) - 1));
}

// Any other ndarray is itself the buffer of a storage that is always exposed.
static PyObject *array_for(Array *view, Visit *visit) {
  for (int i = 0; i < visit->count; i++)
    if (visit->met[i].view == &view->head && (visit->has_array || visit->met[i].array != &view->head)) return held(visit->met[i].array);
  Array *owner = view;
  while (!(owner->flags & NPY_OWNDATA) && owner->base && owner->base->type == given.ndarray) owner = (Array *)owner->base;
  bool is_plain = lies_plainly_in(view, owner);
  Resident *array = (Resident *)PyType_GenericAlloc(given.array, 0);
  if (!array) return NULL;
  for (int i = 0; is_plain && !array->storage && i < visit->count; i++) {
    Resident *other = (Resident *)visit->met[i].array;
    Storage *storage = other->head.type == given.array ? (Storage *)other->storage : NULL;
    if (storage && storage->buffer == &owner->head && storage->is_exposed != &_Py_TrueStruct)
      array->storage = held(&storage->head), array->base = held(other->base ?: &other->head);
  }
  int size = is_plain ? item_bytes(view) : 1;
  int64_t shape[NPY_MAXDIMS], strides[NPY_MAXDIMS], bytes = item_bytes(owner);
  for (int axis = 0; axis < view->ndim; axis++) shape[axis] = view->shape[axis], strides[axis] = view->strides[axis] / size;
  for (int axis = 0; axis < owner->ndim; axis++) bytes *= owner->shape[axis];
  if (!array->storage) {
    Storage *storage = new_storage(given.heap, bytes);
    if (!storage) return let_go(&array->head), NULL;
    storage->buffer = held(is_plain ? &owner->head : &view->head);
    storage->is_exposed = is_plain ? &_Py_FalseStruct : &_Py_TrueStruct;
    array->storage = &storage->head, bytes_made += bytes;
  }
  array->dtype = held(is_plain ? plain_dtype(view) : &view->descriptor->head);
  array->is_scalar = &_Py_FalseStruct, array->writable = view->flags & NPY_WRITEABLE ? &_Py_TrueStruct : &_Py_FalseStruct;
  bool is_made = (array->offset = PyLong_FromLongLong((view->data - owner->data) / size)) &&
                 (array->shape = tuple_of(shape, view->ndim)) && (array->strides = tuple_of(strides, view->ndim));
  if (!is_made) return let_go(&array->head), NULL;
  note(visit, NULL, &array->head);
  return &array->head;
}

// Takes over the reference. A tuple or a list is changed only if nobody else has it.
static PyObject *adopted(PyObject *result, Visit *visit, int depth) {
  if (result->type == given.ndarray) {
    PyObject *array = array_for((Array *)result, visit);
    return let_go(result), array;
  }
  bool is_list = result->type == &PyList_Type;
  if (result->refcount != 1 || depth == 2 || !(is_list || PyType_IsSubtype(result->type, &PyTuple_Type))) return result;
  PyObject **items = is_list ? list_items_of(result) : (PyObject **)((char *)result + ((Class *)&PyTuple_Type)->basic_size);
  for (Py_ssize_t i = 0; i < size_of(result); i++) {
    PyObject *item = adopted(held(items[i]), visit, depth + 1);
    if (!item) return let_go(result), NULL;
    let_go(items[i]), items[i] = item;
  }
  return result;
}

static bool has_name(PyObject *names, const char *name) {
  for (Py_ssize_t i = 0; names && i < size_of(names); i++)
    if (PyUnicode_CompareWithASCIIString(items_of(names)[i], name) == 0) return true;
  return false;
}

static PyObject *call_on_views(PyObject *function, PyObject *otherwise, int manner, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  Py_ssize_t all = count + (names ? size_of(names) : 0), done = 0;
  PyObject *few[8], **views = all <= 8 ? few : PyMem_Calloc(all, sizeof *views), *result = NULL;
  if (!views) return PyErr_NoMemory();
  Visit visit;
  visit.count = 0, visit.has_array = !otherwise && has_name(names, "out");
  bool stores_an_object = manner & INDEXES && is_on_heap(args[0]) && ((Descriptor *)((Resident *)args[0])->dtype)->kind == 'O';
  while (done < all && (views[done] = stores_an_object && done == 2 ? held(args[done]) : lent(args[done], &visit, 0))) done++;
  if (done == 2 && manner & MIRRORED) few[2] = few[0], few[0] = few[1], few[1] = few[2];
  if (done == all && otherwise && !visit.has_array) result = PyObject_Vectorcall(otherwise, args, count, names);
  else if (done == all && (bytes_made <= given.max_bytes_made || flush()) && enter_array_call(given.prepare)) {
    result = leave_array_call(PyObject_Vectorcall(function, views, count, names));
    if (result) result = adopted(result, &visit, 0);
  }
  while (done--) let_go(views[done]);
  if (views != few) PyMem_Free(views);
  return result;
}

static bool is_elsewhere(PyObject *value) { return !is_on_heap(value) && PyType_IsSubtype(value->type, given.resident); }

// Of a nested list, as the operand of `array` may be.
static bool has_any_elsewhere(PyObject *value, int depth) {
  if (value->type != &PyList_Type && value->type != &PyTuple_Type) return is_elsewhere(value);
  PyObject **items = value->type == &PyList_Type ? list_items_of(value) : items_of(value);
  for (Py_ssize_t i = 0; depth < MAX_DEPTH && i < size_of(value); i++)
    if (has_any_elsewhere(items[i], depth + 1)) return true;
  return false;
}

// Whether Python must find out where a function of bridge.numpy makes its arrays.
static bool needs_placing(PyObject *const *args, Py_ssize_t count, PyObject *names) {
  for (Py_ssize_t i = 1; i < count; i++)
    if (has_any_elsewhere(args[i], 0)) return true;
  PyObject *choice;
  if (has_name(names, "device") || PyContextVar_Get(given.device, NULL, &choice) != 0) return true;
  let_go(choice);
  return PyUnicode_CompareWithASCIIString(list_items_of(choice)[0], "wasm") != 0;
}

PyObject *call_uncached(PyObject *function, PyObject *of_ndarrays, int manner, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  if (manner & MAKES && needs_placing(args, count, names)) return PyObject_Vectorcall(function, args, count, names);
  if (manner & MAKES) return call_on_views(of_ndarrays, NULL, 0, args, count, names);
  bool is_own = count && of_ndarrays != &_Py_NoneStruct && !is_elsewhere(args[0]);
  return call_on_views(is_own ? of_ndarrays : function, function, is_own ? manner : 0, args, count, names);
}

PyObject *scalar_of(Resident *array) {
  PyObject *view = view_of(array), *no_axes = view ? PyTuple_New(0) : NULL, *scalar = no_axes ? PyObject_GetItem(view, no_axes) : NULL;
  return let_go(view), let_go(no_axes), scalar;
}

// on_heap(function, *args, **kwargs)
static PyObject *on_heap(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  return call_on_views(args[0], NULL, 0, args + 1, count - 1, names);
}

static PyObject *ndarray_of(PyObject *self, PyObject *array) {
  return is_on_heap(array) ? view_of((Resident *)array) : PyErr_Format(PyExc_ValueError, "This array is not on the heap.");
}

// Python cannot take from a class the buffer protocol that it has inherited.
static PyObject *drop_buffer(PyObject *self, PyObject *type) {
  enum { BUFFER_FUNCTIONS = 20 };
  ((void ***)type)[BUFFER_FUNCTIONS][0] = NULL;
  return none();
}

PyMethodDef heap_functions[] = {{"on_heap", on_heap, METH_FASTCALL | METH_KEYWORDS},
                                {"ndarray_of", ndarray_of, METH_O},
                                {"drop_buffer", drop_buffer, METH_O},
                                {NULL}};
