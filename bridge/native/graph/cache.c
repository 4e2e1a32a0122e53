// Looks up a Cache of bridge/graph/cache.py, and follows the traces of symbols.py.
#include "graph.h"

enum { CONSTANT = 1, INPUT, OUTPUT, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, LEAST, MOST, POWER_ABOVE, WIDEN,
       NARROW, EQUAL, UNEQUAL, LESS, AT_MOST };

// Except for a constant and an input, `a` and `b` are the places of earlier moves.
typedef struct {
  int64_t kind, a, b, value;
} Move;

// A float64's bits as those of a float of 16 or 32, if that is zero or normal.
static bool narrow(uint64_t wide, int size, int64_t *result) {
  int fraction = size == 16 ? 10 : 23, shift = 52 - fraction;
  int64_t top = (1 << (size - 1 - fraction)) - 1, magnitude = wide & INT64_MAX;
  int64_t rebased = magnitude - ((1023 - top / 2) << 52);
  int64_t rounded = (rebased + ((int64_t)1 << (shift - 1)) - 1 + (rebased >> shift & 1)) >> shift;
  *result = (wide >> 63) << (size - 1) | (magnitude ? rounded : 0);
  return !magnitude || (rebased >> 52 > 0 && rounded >> fraction < top);
}

// Whether every condition holds, and nothing overflows.
static bool follow(PyObject *code, const int64_t *inputs) {
  Move *moves = (Move *)PyByteArray_AsString(code), *end = moves + size_of(code) / sizeof(Move);
  for (Move *move = moves; move < end; move++) {
    int64_t *value = &move->value;
    if (move->kind <= INPUT) {
      *value = move->kind == INPUT ? inputs[move->a] : move->a;
      continue;
    }
    int64_t a = moves[move->a].value, b = moves[move->b].value;
    bool holds = true;
    switch (move->kind) {
      case OUTPUT: *value = a; break;
      case ADD: holds = !__builtin_add_overflow(a, b, value); break;
      case SUBTRACT: holds = !__builtin_sub_overflow(a, b, value); break;
      case MULTIPLY:
        holds = __builtin_fabs((double)a * (double)b) < 0x1p62;
        *value = (uint64_t)a * b;
        break;
      case DIVIDE:
      case REMAINDER: {
        if (!b || a == INT64_MIN) return false;
        int64_t quotient = a / b - (a % b && (a < 0) != (b < 0));
        *value = move->kind == DIVIDE ? quotient : a - (uint64_t)quotient * b;
        break;
      }
      case LEAST: *value = a < b ? a : b; break;
      case MOST: *value = a > b ? a : b; break;
      case POWER_ABOVE: *value = a <= 1 ? 1 : (uint64_t)2 << (63 - __builtin_clzll(a - 1)); break;
      case WIDEN: *(double *)value = a; break;
      case NARROW: holds = narrow(a, b, value); break;
      case EQUAL: holds = a == b; break;
      case UNEQUAL: holds = a != b; break;
      case LESS: holds = a < b; break;
      case AT_MOST: holds = a <= b; break;
    }
    if (!holds) return false;
  }
  return true;
}

// The outputs are a trace's last moves.
static PyObject *outputs_of(PyObject *code, Py_ssize_t count) {
  PyObject *outputs = PyBytes_FromStringAndSize(NULL, count * sizeof(int64_t));
  if (!outputs) return NULL;
  const Move *moves = (Move *)(PyByteArray_AsString(code) + size_of(code)) - count;
  int64_t *values = (int64_t *)((Builtin *)outputs)->bytes;
  for (Py_ssize_t i = 0; i < count; i++) values[i] = moves[i].value;
  return outputs;
}

// Borrowed.
static PyObject *entry_of(PyObject *table, Span first, Span second) {
  PyObject *key = PyBytes_FromStringAndSize(NULL, first.size + second.size);
  if (!key) return NULL;
  __builtin_memcpy(((Builtin *)key)->bytes, first.start, first.size);
  __builtin_memcpy(((Builtin *)key)->bytes + first.size, second.start, second.size);
  PyObject *entry = PyDict_GetItem(table, key);
  let_go(key);
  return entry;
}

bool find_in(PyObject *cache, Span key, Span inputs, PyObject **found, PyObject **outputs) {
  PyObject *entry = entry_of(((Cache *)cache)->exact, key, inputs);
  if (entry) return *found = held(items_of(entry)[0]), *outputs = held(items_of(entry)[1]), true;
  PyObject *traces = entry_of(((Cache *)cache)->traced, key, (Span){0});
  for (Py_ssize_t i = 0; traces && i < size_of(traces); i++) {
    PyObject *trace = list_items_of(traces)[i], *code = items_of(trace)[1];
    if (!follow(code, inputs.start)) continue;
    *outputs = outputs_of(code, value_of(items_of(trace)[2]));
    return *outputs && (*found = held(items_of(trace)[0]));
  }
  return false;
}

// find(cache, key, inputs) -> (found, outputs) or None
static PyObject *find(PyObject *self, PyObject *const *args, size_t count) {
  PyObject *found, *outputs;
  if (find_in(args[0], span_of(args[1]), span_of(args[2]), &found, &outputs)) return Py_BuildValue("NN", found, outputs);
  return PyErr_Occurred() ? NULL : none();
}

// holds(code, inputs)
static PyObject *holds(PyObject *self, PyObject *const *args, size_t count) {
  return held(follow(args[0], span_of(args[1]).start) ? &_Py_TrueStruct : &_Py_FalseStruct);
}

PyMethodDef cache_functions[] = {{"find", find, METH_FASTCALL}, {"holds", holds, METH_FASTCALL}, {NULL}};
