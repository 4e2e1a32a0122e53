// Matrix-vector and skinny kernels: a few rows of A against a B that is read once, unpacked.
#pragma once
#include "scratch.h"

// Both the converted rows of A and their sums lie MAX_BLOCK apart.
enum { PITCH = MAX_BLOCK };

INLINE void read_line_as(Scalar *out, const char *from, Type type, int32_t step, int32_t count) {
  int32_t k = 0;
  if (has_vector_load(type) && step == type_bytes(type))
    for (; k + LANES <= count; k += LANES) *(Vector *)(out + k) = load_vector(from + k * step, type);
  for (; k < count; k++) out[k] = load_scalar(from + k * step, type);
}

HOT void read_line(Scalar *out, const char *from, Type type, int32_t step, int32_t count) {
  if (component_type(type) == NATIVE) read_line_as(out, from, NATIVE, step, count);
  else if (component_type(type) == NARROW) read_line_as(out, from, NARROW, step, count);
  else for (int32_t k = 0; k < count; k++) out[k] = load_scalar(from + k * step, type);
}

INLINE void clear_sums(Scalar *sums, int32_t rows, int32_t cols) {
  for (int32_t row = 0; row < rows; row++)
    for (int32_t col = 0; col < cols; col += LANES) *(Vector *)(sums + row * PITCH + col) = splat(0);
}

// ---- B's columns are adjacent: add multiples of its rows to the sums. ----

// The rows that are read together lie far apart, so that each is one of a few long streams, which
// is what prefetchers serve best. More streams would evict each other from an 8-way cache.
enum { STREAMS = 6, NARROW_STRIP = 4, WIDE_STRIP = 8 };

// Adds `count` rows of B, `step` apart, to `strip` vectors of each row of sums.
INLINE void add_strip(Scalar *sums, const Scalar *a, int32_t rows, int32_t strip, const char *b,
                      Type type, int32_t b_step, int32_t count, int32_t step) {
  Vector totals[2][WIDE_STRIP] = {0};
  _Pragma("clang loop unroll(disable)") do {
    UNROLL for (int32_t v = 0; v < strip; v++) {
      Vector value = load_vector(b + v * LANES * type_bytes(type), type);
      UNROLL for (int32_t row = 0; row < rows; row++)
        totals[row][v] = multiply_add(splat(a[row * PITCH]), value, totals[row][v]);
    }
    a += step;
    b += step * b_step;
  } while (--count);
  UNROLL for (int32_t row = 0; row < rows; row++)
    UNROLL for (int32_t v = 0; v < strip; v++) ((Vector *)(sums + row * PITCH))[v] += totals[row][v];
}

INLINE void add_rows_as(Scalar *sums, const Scalar *a, int32_t rows, const char *b, Type type,
                        int32_t b_step, int32_t count, int32_t step, int32_t cols) {
  int32_t col = 0, bytes = type_bytes(type);
  for (; rows == 1 && col + WIDE_STRIP * LANES <= cols; col += WIDE_STRIP * LANES)
    add_strip(sums + col, a, 1, WIDE_STRIP, b + col * bytes, type, b_step, count, step);
  for (; col + NARROW_STRIP * LANES <= cols; col += NARROW_STRIP * LANES)
    add_strip(sums + col, a, rows, NARROW_STRIP, b + col * bytes, type, b_step, count, step);
  // The last strip overlaps the one before, so its sums are taken aside.
  int32_t last = cols - NARROW_STRIP * LANES;
  for (int32_t row = 0; row < rows && col < cols; row++) {
    Vector aside[NARROW_STRIP] = {0};
    add_strip((Scalar *)aside, a + row * PITCH, 1, NARROW_STRIP, b + last * bytes, type, b_step,
              count, step);
    for (int32_t at = col; at < cols; at++) sums[row * PITCH + at] += ((Element *)aside)[at - last];
  }
}

#define DEFINE_ADD_ROWS(name, rows)                                                            \
  HOT void name(Scalar *restrict sums, const Scalar *restrict a, const char *b, Type type,     \
                int32_t b_step, int32_t count, int32_t step, int32_t cols) {                   \
    if (type == NATIVE) add_rows_as(sums, a, rows, b, NATIVE, b_step, count, step, cols);      \
    else add_rows_as(sums, a, rows, b, NARROW, b_step, count, step, cols);                     \
  }
DEFINE_ADD_ROWS(add_rows_to_1, 1)
DEFINE_ADD_ROWS(add_rows_to_2, 2)

// The columns fill at least a narrow strip.
INLINE void add_scaled_rows(Scalar *sums, const Scalar *a, int32_t rows, const char *b, Type type,
                            int32_t b_step, int32_t depth, int32_t cols) {
  // Short rows are better read as one stream, many at a time.
  bool far = cols >= 256;
  int32_t step = far ? (depth - 1) / STREAMS + 1 : 1, group = far ? STREAMS : 32;
  for (int32_t k = 0; k < (far ? step : depth); k += far ? 1 : group)
    for (int32_t row = 0; row < rows; row += 2)
      (row + 1 < rows ? add_rows_to_2 : add_rows_to_1)(
          sums + row * PITCH, a + row * PITCH + k, b + k * b_step, type, b_step,
          min((depth - 1 - k) / step + 1, group), step, cols);
}

HOT void multiply_by_rows(const Product *product, Scratch *scratch, char *const data[3]) {
  int32_t parts = parts_of(product), rows = product->rows.size, depth = product->depth.size;
  int32_t a_step = inner_stride(&product->depth, A), b_step = inner_stride(&product->depth, B);
  select_block(&scratch->a_rows, 0, rows);
  select_block(&scratch->c_rows, 0, rows);
  for (int32_t col = 0, cols; col < product->cols.size; col += cols) {
    cols = product->cols.size - col;
    // The last block must not be narrower than a strip.
    if (cols > MAX_BLOCK / parts) cols = min(MAX_BLOCK / parts, cols - NARROW_STRIP * LANES);
    clear_sums(scratch->sums, rows * parts, cols * parts);
    for (int32_t k = 0, span; k < depth; k += span) {
      span = min(MAX_BLOCK, depth - k);
      for (int32_t row = 0; row < rows * parts; row++)
        read_line(scratch->packed_a + row * PITCH, data[A] + scratch->a_rows.at[row] + k * a_step,
                  product->type[A], a_step, span);
      add_scaled_rows(scratch->sums, scratch->packed_a, rows * parts,
                      data[B] + k * b_step + col * type_bytes(product->type[B]),
                      component_type(product->type[B]), b_step, span, cols * parts);
    }
    select_block(&scratch->c_cols, col, cols);
    Target target = {data[C], product->type[C], scratch->c_rows.at, scratch->c_cols.at,
                     scratch->epilogue.adds};
    store_sums(&target, &scratch->epilogue, scratch->sums, PITCH, rows, cols);
  }
}

// ---- B's depth is adjacent: take dot products with its columns. ----

INLINE Vector load_tail(const char *at, Type type, int32_t count) {
  Vector tail = splat(0);
  UNROLL for (int32_t lane = 0; lane < LANES - 1; lane++)
    if (lane < count) tail[lane] = load_scalar(at + lane * type_bytes(type), type);
  return tail;
}

// rows × cols × chains accumulators: enough of them in flight to hide the latency of an FMA.
INLINE void add_dots(Scalar *sums, const Scalar *a, int32_t rows, const char *b, Type type,
                     const int32_t *col_at, int32_t cols, int32_t step, int32_t chains, int32_t depth) {
  Vector totals[8] = {0};
  const char *column[8];
  UNROLL for (int32_t col = 0; col < cols; col++) column[col] = b + col_at[col * step];
#define ADD_TERMS(chain, k, load_a, load_b)                                                    \
  UNROLL for (int32_t col = 0; col < cols; col++) {                                            \
    const char *at = column[col] + (k) * type_bytes(type);                                     \
    Vector value = load_b;                                                                     \
    UNROLL for (int32_t row = 0; row < rows; row++) {                                          \
      const char *at = (const char *)(a + row * PITCH + (k));                                  \
      Vector *total = &totals[((chain) * rows + row) * cols + col];                            \
      *total = multiply_add(load_a, value, *total);                                            \
    }                                                                                          \
  }
  int32_t k = 0;
  for (; k + chains * LANES <= depth; k += chains * LANES)
    UNROLL for (int32_t chain = 0; chain < chains; chain++)
      ADD_TERMS(chain, k + chain * LANES, load_vector(at, NATIVE), load_vector(at, type))
  for (; chains > 1 && k + LANES <= depth; k += LANES)
    ADD_TERMS(0, k, load_vector(at, NATIVE), load_vector(at, type))
  if (k < depth)
    ADD_TERMS(0, k, load_tail(at, NATIVE, depth - k), load_tail(at, type, depth - k))
#undef ADD_TERMS
  UNROLL for (int32_t i = 0; i < rows * cols; i++) {
    UNROLL for (int32_t chain = 1; chain < chains; chain++) totals[i] += totals[chain * rows * cols + i];
    sums[i / cols * PITCH + i % cols * step] += sum_lanes(totals[i]);
  }
}

#define DEFINE_ADD_DOTS(name, rows, cols, chains)                                              \
  HOT void name(Scalar *sums, const Scalar *a, const char *b, Type type, const int32_t *col_at, \
                int32_t step, int32_t depth) {                                                 \
    if (type == NATIVE) add_dots(sums, a, rows, b, NATIVE, col_at, cols, step, chains, depth); \
    else add_dots(sums, a, rows, b, NARROW, col_at, cols, step, chains, depth);                \
  }
DEFINE_ADD_DOTS(add_dots_1x1, 1, 1, 4)
DEFINE_ADD_DOTS(add_dots_1x4, 1, 4, 2)
DEFINE_ADD_DOTS(add_dots_1x6, 1, 6, 1)
DEFINE_ADD_DOTS(add_dots_2x4, 2, 4, 1)

// With several rows, all use the same kernel, so that a symmetric product stays symmetric.
INLINE void add_all_dots(Scalar *sums, const Scalar *a, int32_t rows, const char *b, Type type,
                         const int32_t *col_at, int32_t cols, int32_t depth) {
  if (rows == 1 && cols == 1) return add_dots_1x1(sums, a, b, type, col_at, 1, depth);
  int32_t step = rows == 1 ? cols / 6 : 0;
  for (int32_t col = 0; col < step; col++) add_dots_1x6(sums + col, a, b, type, col_at + col, step, depth);
  for (int32_t col = 6 * step; col < cols; col += 4)
    if (rows == 1) add_dots_1x4(sums + col, a, b, type, col_at + col, 1, depth);
    else
      for (int32_t row = 0; row < rows; row += 2)
        add_dots_2x4(sums + row * PITCH + col, a + row * PITCH, b, type, col_at + col, 1, depth);
}

// Against B's interleaved parts, (re, -im) gives the real sum and (im, re) the imaginary one.
// The two are stored apart, so the scaling is done here.
HOT void read_complex_line(Scalar *out, const char *from, Type type, int32_t step, int32_t count,
                           const Epilogue *by) {
  for (int32_t k = 0; k < count; k++, from += step) {
    Pair x = times(by->alpha, (Pair){load_scalar(from, type), by->sign[A] * load_imaginary(from, type)});
    out[2 * k] = x.real;
    out[2 * k + 1] = -by->sign[B] * x.imaginary;
    out[PITCH + 2 * k] = x.imaginary;
    out[PITCH + 2 * k + 1] = by->sign[B] * x.real;
  }
}

INLINE bool reads_in_place(const Product *product) {
  return product->rows.size * parts_of(product) == 1 && product->type[A] == NATIVE &&
         inner_stride(&product->depth, A) == sizeof(Scalar);
}

HOT void multiply_by_dots(const Product *product, Scratch *scratch, char *const data[3]) {
  int32_t parts = parts_of(product), rows = product->rows.size, depth = product->depth.size;
  int32_t a_step = inner_stride(&product->depth, A);
  Type a_type = product->type[A], b_type = product->type[B];
  bool in_place = reads_in_place(product);
  Epilogue unscaled = epilogue_for(NULL), *epilogue = parts == 2 ? &unscaled : &scratch->epilogue;
  scratch->b_cols.parts = 1;
  select_block(&scratch->a_rows, 0, rows);
  select_block(&scratch->c_rows, 0, rows);
  for (int32_t col = 0, cols; col < product->cols.size; col += cols) {
    cols = min(MAX_BLOCK, product->cols.size - col);
    select_block(&scratch->b_cols, col, cols);
    select_block(&scratch->c_cols, col, cols);
    clear_sums(scratch->sums, rows * parts, cols);
    for (int32_t k = 0, span; k < depth; k += span) {
      span = min(MAX_BLOCK / parts, depth - k);
      for (int32_t row = 0; row < rows * parts && !in_place; row += parts) {
        Scalar *line = scratch->packed_a + row * PITCH;
        const char *from = data[A] + scratch->a_rows.at[row] + k * a_step;
        if (parts == 2) read_complex_line(line, from, a_type, a_step, span, &scratch->epilogue);
        else read_line(line, from, a_type, a_step, span);
      }
      const Scalar *a = in_place ? (const Scalar *)(data[A] + k * a_step) : scratch->packed_a;
      add_all_dots(scratch->sums, a, rows * parts, data[B] + k * type_bytes(b_type),
                   component_type(b_type), scratch->b_cols.at, cols, span * parts);
    }
    for (int32_t part = 0; part < parts; part++) {
      Target target = {data[C] + part * sizeof(Scalar), component_type(product->type[C]),
                       scratch->c_rows.at, scratch->c_cols.at, scratch->epilogue.adds};
      store_sums(&target, epilogue, scratch->sums + part * PITCH, parts * PITCH, rows, cols);
    }
  }
}
