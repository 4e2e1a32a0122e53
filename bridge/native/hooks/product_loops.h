// Our replacements for matmul's inner loops.
#pragma once
#include "python.h"

// A loop runs our kernel from this size up, and the saved loop below it. Each trampoline sets it
// for its own call.
extern double loop_min_flops;
extern uint32_t loop_runs;
extern bool loops_attached;
// Whether products that NumPy does as fast are left to it.
extern int loops_are_choosy;

PyObject *swap_loops(PyObject *self, PyObject *args);
