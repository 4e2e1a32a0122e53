// What makes a repeated call on arrays cheap. Python decides; this only looks its decisions up.
#pragma once
#include "python.h"

// The slots of bridge/graph/views.py's class, which Python lays out in alphabetical order.
typedef struct {
  PyObject head;
  PyObject *buffer, *graph, *is_exposed, *nbytes;
} Storage;

typedef struct {
  const void *start;
  size_t size;
} Span;

// What a Cache of bridge/graph/cache.py has for these, as new references. Else false.
bool find_in(PyObject *cache, Span key, Span inputs, PyObject **found, PyObject **outputs);

// Borrowed: `owner` must hold it.
#define ATTRIBUTE(owner, name) ({ \
  static PyObject *interned; \
  if (!interned) interned = PyUnicode_InternFromString(name); \
  PyObject *value = interned ? PyObject_GetAttr(owner, interned) : NULL; \
  Py_DecRef(value); \
  value; })

INLINE PyObject *held(PyObject *object) { return Py_IncRef(object), object; }
INLINE Span span_of(PyObject *bytes) { return (Span){PyBytes_AsString(bytes), PyBytes_Size(bytes)}; }
