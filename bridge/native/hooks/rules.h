// The routing rules, as bridge/routing/rules.py hands them over. Nothing here adds to them.
#pragma once
#include "module.h"

// The bits of Family in bridge/routing/policy.py that C must tell apart.
enum { PRODUCTS = 1, ELEMENTWISE = 4, REDUCTIONS = 8, INDEXING = 128 };

typedef enum { PLAIN, GENERAL, UNSIZED, OF_VECTORS, KIND_COUNT } Kind;

// The verdict that NumPy makes a call.
typedef struct {
  double loop_min_flops;
  bool spares_thin;
  PyObject *note, *loop_note;
} Kept;

typedef struct {
  double below;
  Kept kept;
} Band;

enum { MAX_BANDS = 4 };

typedef struct {
  uint32_t families;
  Band bands[KIND_COUNT][MAX_BANDS];  // those that are not in use end at 0
  PyObject *memo;
} Rules;

// The fields of Bindings in bridge/patch/hooks.py, which keeps them alive.
typedef struct {
  PyObject *ndarray, *generic, *intp, *float64, *add, *matmul, *vecdot, *kept, *wants_stock;
  PyObject *profiles, *make_call, *describe;
  void **array_api;
  uint32_t loop_types;
  ThinCosts thin;
} Bindings;
extern Bindings bound;

extern Rules SHARED(current_rules);
// Set while callers may differ in their rules.
extern bool SHARED(rules_vary);
extern __typeof__(bool(void)) SHARED(find_callers_rules);

// The caller's rules, or NULL if this family is NumPy's own for it. They last until Python next
// runs. It needs no GIL.
INLINE const Rules *rules_for(uint32_t family) {
  return (!rules_vary || find_callers_rules()) && current_rules.families & family ? &current_rules : NULL;
}

// Calls on bridge.Arrays run as under install(). `prepare` attaches the hooks, if they may be missing.
extern bool hooks_serve_arrays;
bool enter_array_call(PyObject *prepare);
// Passes the call's result on, or its error.
PyObject *leave_array_call(PyObject *result);

// NULL if the call is for Python to route.
INLINE const Kept *look_up(const Rules *rules, Kind kind, double flops) {
  for (int i = 0; i < MAX_BANDS; i++)
    if (flops < rules->bands[kind][i].below) return &rules->bands[kind][i].kept;
  return NULL;
}

// The notes are borrowed.
Kept read_kept(PyObject *kept);
