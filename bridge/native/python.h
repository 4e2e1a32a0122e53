// The few CPython and NumPy declarations that we need, since the build has no headers for either.
// bridge/patch/sites.py checks the structs against live objects before any hook reads them.
#pragma once
#include "blas/product.h"

typedef intptr_t Py_ssize_t;

typedef struct PyObject {
  Py_ssize_t refcount;
  struct PyObject *type;
} PyObject;

typedef struct {
  const char *name;
  void *function;
  int flags;
  const char *doc;
} PyMethodDef;
enum { METH_VARARGS = 1, METH_KEYWORDS = 2, METH_O = 8, METH_FASTCALL = 0x80 };

typedef struct {
  char *buf;
  PyObject *obj;
  Py_ssize_t len, itemsize;
  int readonly, ndim;
  char *format;
  Py_ssize_t *shape, *strides, *suboffsets;
  void *internal;
} Py_buffer;
enum { PyBUF_WRITABLE = 1, PyBUF_STRIDES = 0x18, PyBUF_ANY_CONTIGUOUS = 0x98 };

typedef struct {
  PyObject head;
  PyObject *scalar_type;
  char kind, code, byte_order, unused;
  int number;
} Descriptor;

typedef struct {
  PyObject head;
  char *data;
  int ndim;
  Py_ssize_t *shape, *strides;
  PyObject *base;
  Descriptor *descriptor;
  uint32_t flags;
} Array;
enum { NPY_MAXDIMS = 64, NPY_UBYTE = 2, NPY_INT = 5, NPY_ULONG = 8, NPY_LONGLONG = 9, NPY_FLOAT = 11, NPY_DOUBLE = 12, NPY_HALF = 23 };
#define NPY_C_CONTIGUOUS 1u
#define NPY_WRITEABLE 0x400u
#define NPY_WARN_ON_WRITE 0x80000000u

// 0 unless it is of plain numbers in this machine's byte order.
INLINE int bytes_of(const Descriptor *descriptor) {
  static const uint8_t BYTES[NPY_HALF + 1] = {1, 1, 1, 2, 2, 4, 4, 4, 4, 8, 8, 4, 8, 0, 8, 16, 0, 0, 0, 0, 0, 0, 0, 2};
  return (unsigned)descriptor->number <= NPY_HALF && descriptor->byte_order != '>' ? BYTES[descriptor->number] : 0;
}

INLINE int item_bytes(const Array *array) { return bytes_of(array->descriptor); }

// In NumPy's table of functions. It takes over the reference to the dtype.
enum { NEW_FROM_DESCRIPTOR = 94 };
typedef Array *NewArray(PyObject *type, PyObject *dtype, int rank, const Py_ssize_t *shape, const Py_ssize_t *strides, void *data, int flags, void *);

// The top bit of a vectorcall's count is a flag.
INLINE Py_ssize_t argument_count(size_t flagged) { return flagged & SIZE_MAX >> 1; }

#pragma GCC visibility push(default)
extern PyObject _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct, PyTuple_Type, PyList_Type, PyUnicode_Type, PyLong_Type;
extern PyObject PyFloat_Type, PyDict_Type, PySlice_Type, _Py_EllipsisObject, _Py_NotImplementedStruct;
extern PyObject *PyExc_ValueError;
extern const unsigned long Py_Version;
void Py_IncRef(PyObject *);
void Py_DecRef(PyObject *);
PyObject *PyObject_GetAttr(PyObject *, PyObject *);
PyObject *PyObject_GetAttrString(PyObject *, const char *);
void PyObject_GC_UnTrack(void *);
PyObject *PyObject_CallNoArgs(PyObject *);
PyObject *Py_BuildValue(const char *, ...);
int PyArg_ParseTuple(PyObject *, const char *, ...);
PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *, PyObject *);
PyObject *PyObject_Vectorcall(PyObject *, PyObject *const *, size_t, PyObject *);
PyObject *PyObject_Call(PyObject *, PyObject *, PyObject *);
PyObject *PyObject_CallFunction(PyObject *, const char *, ...);
PyObject *PyObject_CallMethod(PyObject *, const char *, const char *, ...);
int PyObject_GetBuffer(PyObject *, Py_buffer *, int);
void PyBuffer_Release(Py_buffer *);
int PyType_IsSubtype(PyObject *, PyObject *);
PyObject *PyType_GenericAlloc(PyObject *, Py_ssize_t);
int PyObject_SetItem(PyObject *, PyObject *, PyObject *);
PyObject *PyObject_GetItem(PyObject *, PyObject *);
PyObject *PySequence_List(PyObject *);
PyObject *PySequence_Tuple(PyObject *);
PyObject *PyDict_Copy(PyObject *);
double PyComplex_RealAsDouble(PyObject *);
double PyComplex_ImagAsDouble(PyObject *);
PyObject *PyErr_GetRaisedException(void);
void PyErr_SetRaisedException(PyObject *);
// From Python 3.14. Emscripten looks a function up only when it is called.
int PyUnstable_Object_IsUniqueReferencedTemporary(PyObject *);
PyObject *PyMethod_New(PyObject *, PyObject *);
PyObject *PyInstanceMethod_New(PyObject *);
void *PyMem_Calloc(size_t, size_t);
void PyMem_Free(void *);
Py_ssize_t PyTuple_Size(PyObject *);
PyObject *PyTuple_New(Py_ssize_t);
PyObject *PyTuple_Pack(Py_ssize_t, ...);
PyObject *PyTuple_GetItem(PyObject *, Py_ssize_t);
int PyTuple_SetItem(PyObject *, Py_ssize_t, PyObject *);
Py_ssize_t PyList_Size(PyObject *);
PyObject *PyList_GetItem(PyObject *, Py_ssize_t);
PyObject *PyList_New(Py_ssize_t);
int PyList_SetItem(PyObject *, Py_ssize_t, PyObject *);
int PyList_Append(PyObject *, PyObject *);
PyObject *PyDict_New(void);
int PyDict_SetItemString(PyObject *, const char *, PyObject *);
PyObject *PyDict_GetItem(PyObject *, PyObject *);
int PyDict_Next(PyObject *, Py_ssize_t *, PyObject **, PyObject **);
PyObject *PyBytes_FromStringAndSize(const char *, Py_ssize_t);
char *PyBytes_AsString(PyObject *);
char *PyByteArray_AsString(PyObject *);
const char *PyUnicode_AsUTF8AndSize(PyObject *, Py_ssize_t *);
PyObject *PyUnicode_InternFromString(const char *);
int PyUnicode_CompareWithASCIIString(PyObject *, const char *);
double PyFloat_AsDouble(PyObject *);
PyObject *PyFloat_FromDouble(double);
long PyLong_AsLongAndOverflow(PyObject *, int *);
long long PyLong_AsLongLong(PyObject *);
PyObject *PyLong_FromLongLong(long long);
PyObject *PyLong_FromUnsignedLong(unsigned long);
void *PyLong_AsVoidPtr(PyObject *);
void *PyCapsule_GetPointer(PyObject *, const char *);
int PyContextVar_Get(PyObject *, PyObject *, PyObject **);
PyObject *PyContextVar_Set(PyObject *, PyObject *);
int PyContextVar_Reset(PyObject *, PyObject *);
PyObject *PyErr_Occurred(void);
void PyErr_Clear(void);
PyObject *PyErr_Format(PyObject *, const char *, ...);
PyObject *PyErr_NoMemory(void);
void PyErr_WriteUnraisable(PyObject *);
int PyGILState_Ensure(void);
void PyGILState_Release(int);
double emscripten_get_now(void);
#pragma GCC visibility pop

// A module that loads later gives Python one function in this way. It takes a tuple.
#ifdef __cplusplus
#define OF_C extern "C"
#else
#define OF_C
#endif
#define FUNCTION_OF_MODULE(name)                                               \
  OF_C __attribute__((visibility("default"))) PyObject *bridge_function(void) { \
    static PyMethodDef definition = {#name, (void *)name, METH_VARARGS};       \
    return PyCFunction_NewEx(&definition, NULL, NULL);                         \
  }

// Seconds, in a third of the time that perf_counter takes.
INLINE double read_clock(void) { return emscripten_get_now() * 1e-3; }

INLINE PyObject *none(void) { return Py_BuildValue(""); }

// Of a list or a tuple. Else -1.
INLINE Py_ssize_t sequence_length(PyObject *object) {
  return object->type == &PyList_Type ? PyList_Size(object)
       : object->type == &PyTuple_Type ? PyTuple_Size(object) : -1;
}

INLINE PyObject *sequence_item(PyObject *sequence, Py_ssize_t index) {
  return (sequence->type == &PyList_Type ? PyList_GetItem : PyTuple_GetItem)(sequence, index);
}

// Settings come from Python as objects with named fields. Once a read has failed, the later ones
// do nothing, so that one look at PyErr_Occurred() serves them all.

// Borrowed: `owner` must hold it.
INLINE PyObject *object_field(PyObject *owner, const char *name) {
  PyObject *value = PyErr_Occurred() ? NULL : PyObject_GetAttrString(owner, name);
  Py_DecRef(value);
  return value;
}

INLINE double number_field(PyObject *owner, const char *name) {
  PyObject *value = object_field(owner, name);
  return value ? PyFloat_AsDouble(value) : 0;
}
