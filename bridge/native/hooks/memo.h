// Finds what bridge/routing/memo.py has remembered of a call, without entering Python.
#pragma once
#include "hooks.h"

// A new reference to the verdict or to the function of two arrays, or NULL.
PyObject *find_in_memo(const Rules *rules, PyObject *op, const Arguments *given);
