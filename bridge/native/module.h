// What module.c shares with the hooks.
#pragma once
#include "python.h"

// For every product of this instance. One serves, since no kernel suspends.
extern void *workspace;

ThinCosts read_thin_costs(PyObject *costs);
