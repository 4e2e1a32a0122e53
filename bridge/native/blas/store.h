// The epilogue: writes finished sums to C, at any stride and in C's type.
#pragma once
#include "scalar.h"

typedef struct {
  char *data;
  Type type;
  const int32_t *rows, *cols;  // byte offsets
  bool add;                    // C already holds the sums of earlier depth
} Target;

INLINE void store_element(char *at, Scalar value, bool add) {
  *(Element *)at = add ? *(Element *)at + value : value;
}

INLINE void store_half(char *at, Scalar value) {
  uint16_t half = round_to_half(value);
  __builtin_memcpy(at, &half, sizeof half);
}

// A complex target takes two rows and two columns of `sums` for each element.
HOT void store_sums(const Target *target, const Scalar *sums, int32_t pitch, int32_t rows,
                    int32_t cols) {
  const int32_t *col_at = target->cols;
  bool add = target->add;
  for (int32_t row = 0; row < rows; row++) {
    char *line = target->data + target->rows[row];
    if (is_complex(target->type)) {
      const Scalar *real = sums + 2 * row * pitch, *imaginary = real + pitch;
      for (int32_t col = 0; col < cols; col++) {
        char *at = line + col_at[col];
        store_element(at, real[2 * col] - imaginary[2 * col + 1], add);
        store_element(at + sizeof(Scalar), real[2 * col + 1] + imaginary[2 * col], add);
      }
    } else if (NATIVE == F32 && target->type == F16) {
      for (int32_t col = 0; col < cols; col++)
        store_half(line + col_at[col], sums[row * pitch + col]);
    } else {
      for (int32_t col = 0; col < cols; col++)
        store_element(line + col_at[col], sums[row * pitch + col], add);
    }
  }
}
