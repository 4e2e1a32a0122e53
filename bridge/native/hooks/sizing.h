// Sizes a call from its arguments, so that small ones reach NumPy at no Python cost.
#pragma once
#include "python.h"

extern PyObject *ndarray_type;

// Returned for calls that cannot be sized, or that no backend could take.
#define UNUSUAL (-1.0)

double matmul_flops(PyObject *a, PyObject *b);
double dot_flops(PyObject *a, PyObject *b);
double einsum_flops(PyObject *const *args, Py_ssize_t count);

// Two plain arrays of one dtype for which matmul's inner loop is ours.
bool suits_inner_loop(PyObject *a, PyObject *b);
