// Sizes a product from its arguments, so that the rules can be looked up at no Python cost.
#pragma once
#include "hooks.h"

typedef struct {
  Kind kind;
  double flops;
  // The operands, if they stand side by side among the arguments.
  PyObject *const *operands;
  int32_t count;
  bool is_plain_vdot;
} Sized;

Sized size_matmul(const Arguments *given);
Sized size_dot(const Arguments *given);
Sized size_inner(const Arguments *given);
Sized size_einsum(const Arguments *given);
Sized size_vector_product(const Arguments *given);
Sized size_vdot(const Arguments *given);
