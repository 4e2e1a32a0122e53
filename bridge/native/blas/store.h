// The epilogue: scales finished sums and writes them to C, at any stride and in C's type.
#pragma once
#include "scalar.h"

typedef struct {
  Scalar alpha[2];  // real and imaginary
  Scalar sign[2];   // of A's and B's imaginary parts
  bool scales;      // whether any of those differs from a plain product's
  bool adds;        // whether C counts, which has been multiplied by beta
  Rounding rounding;
} Epilogue;

INLINE Epilogue epilogue_for(const Scaling *scaling) {
  if (NATIVE == I32 || !scaling) return (Epilogue){{1, 0}, {1, 1}};
  const bool *conjugate = scaling->conjugate;
  Factor alpha = scaling->alpha, beta = scaling->beta;
  return (Epilogue){{alpha.real, alpha.imaginary},
                    {conjugate[A] ? -1 : 1, conjugate[B] ? -1 : 1},
                    .scales = alpha.real != 1 || alpha.imaginary != 0 || conjugate[A] || conjugate[B],
                    .adds = beta.real != 0 || beta.imaginary != 0};
}

typedef struct {
  Scalar real, imaginary;
} Pair;

// A real factor leaves the other part out, so that an infinite one makes no NaN.
INLINE Pair times(const Scalar factor[2], Pair x) {
  if (factor[1] == 0) return (Pair){factor[0] * x.real, factor[0] * x.imaginary};
  return (Pair){factor[0] * x.real - factor[1] * x.imaginary, factor[0] * x.imaginary + factor[1] * x.real};
}

typedef struct {
  char *data;
  Type type;
  const int32_t *rows, *cols;  // byte offsets
  bool add;                    // to what C holds
} Target;

INLINE void store_element(char *at, Scalar value, bool add) {
  *(Element *)at = add ? *(Element *)at + value : value;
}

INLINE void store_pair(char *at, Pair value, bool add) {
  store_element(at, value.real, add);
  store_element(at + sizeof(Scalar), value.imaginary, add);
}

INLINE void store_half(char *at, Scalar value, Epilogue *epilogue) {
  uint16_t half = round_to_half(value, &epilogue->rounding);
  __builtin_memcpy(at, &half, sizeof half);
}

INLINE void store_sums_as(const Target *target, Epilogue *epilogue, bool scales, const Scalar *sums,
                          int32_t pitch, int32_t rows, int32_t cols) {
  const int32_t *col_at = target->cols;
  bool add = target->add;
  Epilogue by = scales ? *epilogue : epilogue_for(NULL);
  for (int32_t row = 0; row < rows; row++) {
    char *line = target->data + target->rows[row];
    if (is_complex(target->type)) {
      const Scalar *real = sums + 2 * row * pitch, *imaginary = real + pitch;
      for (int32_t col = 0; col < cols; col++) {
        Pair sum = {real[2 * col] - by.sign[A] * by.sign[B] * imaginary[2 * col + 1],
                    by.sign[B] * real[2 * col + 1] + by.sign[A] * imaginary[2 * col]};
        store_pair(line + col_at[col], times(by.alpha, sum), add);
      }
    } else if (NATIVE == F32 && target->type == F16) {
      for (int32_t col = 0; col < cols; col++)
        store_half(line + col_at[col], sums[row * pitch + col], epilogue);
    } else {
      for (int32_t col = 0; col < cols; col++)
        store_element(line + col_at[col], by.alpha[0] * sums[row * pitch + col], add);
    }
  }
}

// A complex target takes two rows and two columns of `sums` for each element.
HOT void store_sums(const Target *target, Epilogue *epilogue, const Scalar *sums, int32_t pitch,
                    int32_t rows, int32_t cols) {
  if (NATIVE != I32 && epilogue->scales) store_sums_as(target, epilogue, true, sums, pitch, rows, cols);
  else store_sums_as(target, epilogue, false, sums, pitch, rows, cols);
}

// The kernels either overwrite C or add to it, so any other beta is applied beforehand.
static void apply_beta(const Product *product) {
  Scalar beta[2] = {product->scaling->beta.real, product->scaling->beta.imaginary};
  if (beta[1] == 0 && (beta[0] == 0 || beta[0] == 1)) return;
  for (int32_t batch = 0; batch < product->batch.size; batch++)
    for (int32_t row = 0; row < product->rows.size; row++) {
      char *line = product->data[C] + offset_of(&product->batch, C, batch) + offset_of(&product->rows, C, row);
      for (int32_t col = 0; col < product->cols.size; col++) {
        Element *at = (Element *)(line + offset_of(&product->cols, C, col));
        if (is_complex(product->type[C])) store_pair((char *)at, times(beta, (Pair){at[0], at[1]}), false);
        else *at *= beta[0];
      }
    }
}
