// The functions that Python calls. They are built-ins, since a ctypes call goes through JavaScript.
#include <wasm_simd128.h>

#include "module.h"

extern PyMethodDef hook_functions[], rule_functions[], memo_functions[], cache_functions[], call_functions[],
    sending_functions[], heap_functions[], deferring_functions[], running_functions[], column_functions[], gate_functions[];

void *workspace;

void multiply_here(const Product *product) { multiply(product, workspace); }

static char *address_of(PyObject *object, int flags) {
  Py_buffer view;
  if (PyObject_GetBuffer(object, &view, flags) != 0) return NULL;
  PyBuffer_Release(&view);
  return view.buf;
}

static PyObject *address(PyObject *self, PyObject *const *args, size_t count) {
  char *data = address_of(args[0], PyBUF_STRIDES);
  return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLong((uintptr_t)data);
}

static bool read_descriptor(PyObject *descriptor, Product *product) {
  const int32_t *words = (const int32_t *)PyBytes_AsString(descriptor);
  if (words) *product = described(words);
  return words;
}

// run(descriptor, a, b, c) -> rounding flags
static PyObject *run(PyObject *self, PyObject *const *args, size_t count) {
  Product product;
  if (!read_descriptor(args[0], &product)) return NULL;
  for (Operand x = A; x <= C; x++) {
    product.data[x] = address_of(args[1 + x], PyBUF_STRIDES | (x == C ? PyBUF_WRITABLE : 0));
    if (!product.data[x]) return NULL;
  }
  return PyLong_FromUnsignedLong(multiply(&product, workspace));
}

ThinCosts read_thin_costs(PyObject *costs) {
#define READ_FIELD(name) .name = number_field(costs, #name),
  return (ThinCosts){THIN_COSTS(READ_FIELD)};
}

// beats_numpy(descriptor, costs)
static PyObject *is_faster(PyObject *self, PyObject *const *args, size_t count) {
  Product product;
  ThinCosts costs = read_thin_costs(args[1]);
  if (PyErr_Occurred() || !read_descriptor(args[0], &product)) return NULL;
  return PyLong_FromUnsignedLong(beats_numpy(&product, &costs));
}

// is_packed(descriptor)
static PyObject *packs(PyObject *self, PyObject *const *args, size_t count) {
  Product product;
  return read_descriptor(args[0], &product) ? PyLong_FromUnsignedLong(is_packed(&product)) : NULL;
}

// set_workspace(address) -> the bytes that it must have
static PyObject *set_workspace(PyObject *self, PyObject *args) {
  return PyArg_ParseTuple(args, "k", &workspace) ? PyLong_FromUnsignedLong(WORKSPACE_BYTES) : NULL;
}

// Subtracting 1 sends zero to the top, out of the way of the minimum.
// Several streams, `apart` bytes from each other, come from memory faster than one.
enum { SCAN_STREAMS = 6 };
HOT void widen_range(v128_t range[2], const char *at, const char *end, int32_t apart) {
  v128_t least = range[0], most = range[1];
  for (; at != end; at += 16)
    UNROLL for (int stream = 0; stream < SCAN_STREAMS; stream++) {
      v128_t magnitude = wasm_f32x4_abs(wasm_v128_load(at + stream * apart));
      least = wasm_u32x4_min(least, wasm_i32x4_sub(magnitude, wasm_i32x4_splat(1)));
      most = wasm_u32x4_max(most, magnitude);
    }
  range[0] = least;
  range[1] = most;
}

// float32_range(address, count) -> the bits of the least non-zero and the greatest magnitude
static PyObject *float32_range(PyObject *self, PyObject *args) {
  const uint32_t *data;
  int32_t count;
  if (!PyArg_ParseTuple(args, "ki", &data, &count)) return NULL;
  union { v128_t vectors[2]; uint32_t lanes[2][4]; } range = {{wasm_i32x4_splat(-1), wasm_i32x4_splat(0)}};
  int32_t length = count / (4 * SCAN_STREAMS) * 4;
  for (int32_t done = 0, run; done < length; done += run) {
    run = min(length - done, 1 << 12);
    widen_range(range.vectors, (const char *)(data + done), (const char *)(data + done + run), 4 * length);
  }
  uint32_t tail[4 * SCAN_STREAMS] = {0};
  for (int32_t i = SCAN_STREAMS * length; i < count; i++) tail[i - SCAN_STREAMS * length] = data[i];
  widen_range(range.vectors, (const char *)tail, (const char *)(tail + 4), 16);
  uint32_t least = UINT32_MAX, most = 0;
  for (int lane = 0; lane < 4; lane++) {
    if (range.lanes[0][lane] < least) least = range.lanes[0][lane];
    if (range.lanes[1][lane] > most) most = range.lanes[1][lane];
  }
  return Py_BuildValue("kk", least + 1, most);
}

static PyMethodDef kernel_functions[] = {
    {"address", address, METH_FASTCALL},
    {"set_workspace", set_workspace, METH_VARARGS},
    {"run", run, METH_FASTCALL},
    {"beats_numpy", is_faster, METH_FASTCALL},
    {"is_packed", packs, METH_FASTCALL},
    {"float32_range", float32_range, METH_VARARGS},
    {NULL},
};

static bool add_functions(PyObject *table, PyMethodDef *definition) {
  for (; definition->name; definition++) {
    PyObject *function = PyCFunction_NewEx(definition, &_Py_NoneStruct, NULL);
    bool added = function && PyDict_SetItemString(table, definition->name, function) == 0;
    Py_DecRef(function);
    if (!added) return false;
  }
  return true;
}

__attribute__((visibility("default"))) PyObject *bridge_functions(void) {
  PyMethodDef *lists[] = {kernel_functions, hook_functions, rule_functions, memo_functions, cache_functions,
                          call_functions, sending_functions, heap_functions, deferring_functions,
                          running_functions, column_functions, gate_functions};
  PyObject *table = PyDict_New();
  for (size_t i = 0; table && i < sizeof lists / sizeof *lists; i++)
    if (!add_functions(table, lists[i])) return Py_DecRef(table), NULL;
  return table;
}
