// Sums a graph's calls up, as the key and the inputs of their program.
#include "graph.h"

typedef struct {
  Storage *storage;
  uint32_t place, uses;
} Seen;

static const int64_t *numbers_of(PyObject *call) { return (int64_t *)((Builtin *)items_of(call)[2])->bytes; }

// `size` is a power of two, above the number of storages.
static Seen *entry_for(Seen *table, uint32_t size, Storage *storage) {
  uint32_t at = (uintptr_t)storage * 2654435761u >> 8;
  while (table[at % size].storage && table[at % size].storage != storage) at++;
  return &table[at % size];
}

// summarise(calls) -> key, inputs, constants, the distinct storages, those of them that are kept or
// have a buffer, and whether each is kept. The key has each call's fragment and the places of its
// storages, and then those two facts. The inputs are each storage's size, and each call's numbers.
static PyObject *summarise(PyObject *self, PyObject *calls) {
  uint32_t length = size_of(calls), slots = 0, numbers = 0, constants = 0, size = 2, distinct = 0;
  for (uint32_t i = 0; i < length; i++) {
    PyObject *call = list_items_of(calls)[i];
    slots += size_of(items_of(call)[1]);
    numbers += numbers_of(call)[0], constants += numbers_of(call)[1];
  }
  while (size < 2 * slots) size *= 2;
  // The sizes are to end where the numbers start, so there is room for one in each slot.
  int64_t *sizes = PyMem_Calloc(8 * (slots + numbers + constants) + 4 * (2 * length + 3 * slots) + sizeof(Seen) * size, 1);
  if (!sizes) return PyErr_NoMemory();
  int64_t *number = sizes + slots, *constant = number + numbers;
  Seen *table = (Seen *)(constant + constants), **order = (Seen **)(table + size);
  uint32_t *key = (uint32_t *)(order + slots), *word = key;
  for (uint32_t i = 0; i < length; i++) {
    PyObject *call = list_items_of(calls)[i], *storages = items_of(call)[1];
    *word++ = (uintptr_t)items_of(call)[0];
    for (uint32_t slot = 0, count = *word++ = size_of(storages); slot < count; slot++) {
      Storage *storage = (Storage *)items_of(storages)[slot];
      Seen *seen = entry_for(table, size, storage);
      if (!seen->uses++) seen->storage = storage, seen->place = distinct, order[distinct++] = seen;
      *word++ = seen->place;
    }
    const int64_t *own = numbers_of(call);
    __builtin_memcpy(number, own + 2, 8 * own[0]);
    __builtin_memcpy(constant, own + 2 + own[0], 8 * own[1]);
    number += own[0], constant += own[1];
  }
  char *are_kept = (char *)word, *are_given = are_kept + distinct;
  sizes += slots - distinct;
  PyObject *storages = PyTuple_New(distinct), *given = storages ? PyList_New(0) : NULL;
  for (uint32_t i = 0; given && i < distinct; i++) {
    Storage *storage = order[i]->storage;
    are_kept[i] = storage->head.refcount != order[i]->uses;
    are_given[i] = are_kept[i] || storage->buffer != &_Py_NoneStruct;
    if (are_given[i] && PyList_Append(given, &storage->head) != 0) let_go(given), given = NULL;
    sizes[i] = value_of(storage->nbytes);
    items_of(storages)[i] = held(&storage->head);
  }
#define BYTES(start, end) PyBytes_FromStringAndSize((char *)(start), (char *)(end) - (char *)(start))
  PyObject *result = Py_BuildValue("NNNNNN", BYTES(key, are_given + distinct), BYTES(sizes, number), BYTES(number, constant),
                                   storages, given, BYTES(are_kept, are_given));
  PyMem_Free(sizes - (slots - distinct));
  return result;
}

PyMethodDef sending_functions[] = {{"summarise", summarise, METH_O}, {NULL}};
