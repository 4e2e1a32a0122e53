// Between the hooks and the module that holds LAPACK, which is loaded at its first use.
#pragma once
#include "blas/product.h"

typedef void NumpyLoop(char **data, const intptr_t *sizes, const intptr_t *steps, void *extra);

// Runs the loop of this number, in the order of bridge/patch/families/linalg.py, on a stack.
typedef void LinalgEntry(int32_t number, NumpyLoop *stock, char **data, const intptr_t *sizes, const intptr_t *steps);
