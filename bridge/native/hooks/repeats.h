// Finds what bridge/routing/repeats.py has remembered of a call, without entering Python.
#pragma once
#include "hooks.h"

// A new reference to the verdict or to the function of two arrays, or NULL.
PyObject *find_repeat(const Rules *rules, PyObject *op, const Arguments *given);
