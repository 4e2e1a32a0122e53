// Between the hooks and the module that holds LAPACK, which is loaded at its first use.
#pragma once
#include "blas/product.h"

typedef void NumpyLoop(char **data, const intptr_t *sizes, const intptr_t *steps, void *extra);

// The module has no product kernels of its own, so one build of it serves every engine.
typedef struct {
  Rounding (*multiply)(const Product *, void *workspace);
  void *const *workspace;
} Blas;

// Runs the loop of this number, in the order of bridge/patch/families/linalg.py, on a stack.
typedef void LinalgEntry(const Blas *, int32_t number, NumpyLoop *stock, char **data, const intptr_t *sizes,
                         const intptr_t *steps);
