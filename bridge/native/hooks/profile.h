// Lists the calls that never enter Python in the open profiles, as bridge/core/profiling.py does.
#pragma once
#include "hooks.h"
#include "sizing.h"

// For a call that NumPy has made. Returns false if that raised.
bool record_call(PyObject *op, PyObject *note, const Arguments *given, const Sized *sized, PyObject *result,
                 double seconds);
