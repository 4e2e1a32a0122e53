// Plain loops, for matrices so small or so thin that packing would cost more than it saves.
// Rows, columns and depth have one axis at most.
#pragma once
#include "store.h"

INLINE Scalar real_dot(const char *a, Type a_type, int32_t a_step, const char *b, Type b_type,
                       int32_t b_step, int32_t depth) {
  Scalar even = 0, odd = 0;
  for (; depth >= 2; depth -= 2, a += 2 * a_step, b += 2 * b_step) {
    even += load_scalar(a, a_type) * load_scalar(b, b_type);
    odd += load_scalar(a + a_step, a_type) * load_scalar(b + b_step, b_type);
  }
  if (depth) even += load_scalar(a, a_type) * load_scalar(b, b_type);
  return even + odd;
}

// `by` is the epilogue again, or a constant one that the compiler can fold away.
INLINE void store_dot(char *c, Type c_type, const char *a, Type a_type, int32_t a_step, const char *b,
                      Type b_type, int32_t b_step, int32_t depth, Epilogue by, Epilogue *epilogue) {
  if (!is_complex(c_type)) {
    Scalar sum = real_dot(a, a_type, a_step, b, b_type, b_step, depth);
    if (NATIVE == F32 && c_type == F16) store_half(c, sum, epilogue);
    else store_element(c, by.alpha[0] * sum, by.adds);
    return;
  }
  Pair sum = {0, 0};
  for (; depth; depth--, a += a_step, b += b_step) {
    Scalar a_real = load_scalar(a, a_type), a_imaginary = by.sign[A] * load_imaginary(a, a_type);
    Scalar b_real = load_scalar(b, b_type), b_imaginary = by.sign[B] * load_imaginary(b, b_type);
    sum.real += a_real * b_real - a_imaginary * b_imaginary;
    sum.imaginary += a_real * b_imaginary + a_imaginary * b_real;
  }
  store_pair(c, times(by.alpha, sum), by.adds);
}

// Fills one element of C for each index of `sweep`.
INLINE void sweep_as(const Axis *sweep, const Axis *depth, const char *a, const char *b, char *c,
                     Type a_type, Type b_type, Type c_type, Epilogue by, Epilogue *epilogue) {
  Axis along = *sweep, down = *depth;
  for (; along.size; along.size--, a += along.stride[A], b += along.stride[B], c += along.stride[C])
    store_dot(c, c_type, a, a_type, down.stride[A], b, b_type, down.stride[B], down.size, by, epilogue);
}

HOT void sweep_dots(const Axis *sweep, const Axis *depth, const char *a, const char *b, char *c,
                    const Type type[3], Epilogue *epilogue) {
  const Type COMPLEX = NATIVE == F64 ? C128 : C64;
  const Epilogue PLAIN = epilogue_for(NULL);
  bool plain = type[A] == type[C] && type[B] == type[C] && !epilogue->scales && !epilogue->adds;
  if (plain && type[C] == NATIVE) sweep_as(sweep, depth, a, b, c, NATIVE, NATIVE, NATIVE, PLAIN, epilogue);
  else if (plain && NATIVE != I32 && type[C] == COMPLEX)
    sweep_as(sweep, depth, a, b, c, COMPLEX, COMPLEX, COMPLEX, PLAIN, epilogue);
  else sweep_as(sweep, depth, a, b, c, type[A], type[B], type[C], *epilogue, epilogue);
}

INLINE Axis inner_axis(const Group *group) {
  return group->rank ? group->axes[group->rank - 1] : (Axis){1, {0, 0, 0}};
}

// The longest of the batch, row and column axes is swept innermost, in runs that stay in cache.
static Rounding multiply_directly(const Product *product) {
  enum { RUN = 128 };
  Epilogue epilogue = epilogue_for(product->scaling);
  Axis axes[3] = {inner_axis(&product->batch), inner_axis(&product->rows), inner_axis(&product->cols)};
  Axis depth = inner_axis(&product->depth);
  int32_t inner_batch = axes[0].size, longest = 0;
  for (int32_t i = 1; i < 3; i++)
    if (axes[i].size > axes[longest].size) longest = i;
  Axis sweep = axes[longest], first = axes[(longest + 1) % 3], second = axes[(longest + 2) % 3];
  for (int32_t batch = 0; batch < product->batch.size; batch += inner_batch) {
    Axis run = sweep;
    for (int32_t start = 0; start < sweep.size; start += run.size) {
      run.size = min(RUN, sweep.size - start);
      char *at[3];
      for (Operand x = A; x <= C; x++)
        at[x] = product->data[x] + offset_of(&product->batch, x, batch) + start * sweep.stride[x];
      for (int32_t i = 0; i < first.size; i++)
        for (int32_t j = 0; j < second.size; j++)
          sweep_dots(&run, &depth, at[A] + i * first.stride[A] + j * second.stride[A],
                     at[B] + i * first.stride[B] + j * second.stride[B],
                     at[C] + i * first.stride[C] + j * second.stride[C], product->type, &epilogue);
    }
  }
  return epilogue.rounding;
}
