// The packed matrix-matrix kernel. Every element sums in the same order, edge tiles included,
// which keeps `r @ r.T` exactly symmetric.
#pragma once
#include "pack.h"

// The rows of A that a tile reads. Packed rows are interleaved; rows left in place are not.
typedef struct {
  const char *data;
  const int32_t *row_at;  // NULL when packed
} Panel;

// One step of depth per iteration: unrolled further, V8 hoists the loads and spills the sums.
INLINE void multiply_tiles_as(Panel panel, bool packed, const Scalar *b, int32_t depth,
                              int32_t tiles, char *c, const int32_t *row_at, bool add,
                              const Scalar *alpha) {
  for (; tiles; tiles--, c += TILE_COLS * sizeof(Scalar)) {
    Vector sums[TILE_ROWS][2] = {0};
    const Element *a[TILE_ROWS];
    UNROLL for (int32_t row = 0; row < TILE_ROWS; row++)
      a[row] = (const Element *)(panel.data + (packed ? 0 : panel.row_at[row]));
    const Scalar *b_end = b + depth * TILE_COLS;
    _Pragma("clang loop unroll(disable)") do {
      Vector left = *(const Vector *)b, right = *(const Vector *)(b + LANES);
      UNROLL for (int32_t row = 0; row < TILE_ROWS; row++) {
        Vector factor = splat(packed ? a[0][row] : *a[row]++);
        sums[row][0] = multiply_add(factor, left, sums[row][0]);
        sums[row][1] = multiply_add(factor, right, sums[row][1]);
      }
      if (packed) a[0] += TILE_ROWS;
      b += TILE_COLS;
    } while (b != b_end);
    if (NATIVE != I32 && alpha)
      UNROLL for (int32_t i = 0; i < 2 * TILE_ROWS; i++) sums[i / 2][i % 2] *= splat(*alpha);
    UNROLL for (int32_t row = 0; row < TILE_ROWS; row++) {
      Vector *line = (Vector *)(c + row_at[row]);
      line[0] = add ? line[0] + sums[row][0] : sums[row][0];
      line[1] = add ? line[1] + sums[row][1] : sums[row][1];
    }
  }
}

// Multiplies one panel of A by `tiles` panels of B, into rows whose columns are adjacent.
// `alpha` is NULL for 1.
HOT void multiply_tiles(const Panel *a, const Scalar *b, int32_t depth, int32_t tiles, char *c,
                        const int32_t *row_at, bool add, const Scalar *alpha) {
  if (a->row_at) multiply_tiles_as(*a, false, b, depth, tiles, c, row_at, add, alpha);
  else multiply_tiles_as(*a, true, b, depth, tiles, c, row_at, add, alpha);
}

// `unpacked` is A itself, or NULL if the block has been packed.
INLINE Panel panel_at(const Scratch *scratch, const char *unpacked, int32_t row) {
  if (unpacked) return (Panel){unpacked + scratch->a_depth.at[0], scratch->a_rows.at + row};
  return (Panel){(const char *)(scratch->packed_a + row * scratch->a_depth.count), NULL};
}

static const int32_t SUMS_ROW_AT[TILE_ROWS] = {
    0, BLOCK_COLS * sizeof(Scalar), 2 * BLOCK_COLS * sizeof(Scalar), 3 * BLOCK_COLS * sizeof(Scalar)};

INLINE int32_t tiles_for(int32_t cols) { return (cols + TILE_COLS - 1) / TILE_COLS; }

// Whole tiles go straight to C where its layout allows; the rest pass through `sums`.
HOT void multiply_block(Scratch *scratch, const char *unpacked, char *c, Type type, bool add) {
  int32_t rows = scratch->a_rows.count, cols = scratch->b_cols.count;
  int32_t depth = scratch->a_depth.count, shift = scratch->a_rows.parts - 1;
  Epilogue *epilogue = &scratch->epilogue;
  int32_t whole_cols = type == NATIVE && scratch->c_cols.dense ? cols - cols % TILE_COLS : 0;
  for (int32_t row = 0; row < rows; row += TILE_ROWS) {
    Panel a = panel_at(scratch, unpacked, row);
    const int32_t *row_at = scratch->c_rows.at + (row >> shift);
    int32_t done = row + TILE_ROWS <= rows ? whole_cols : 0;
    if (done)
      multiply_tiles(&a, scratch->packed_b, depth, done / TILE_COLS, c + scratch->c_cols.at[0],
                     row_at, add, epilogue->scales ? epilogue->alpha : NULL);
    if (done == cols) continue;
    multiply_tiles(&a, scratch->packed_b + done * depth, depth, tiles_for(cols - done),
                   (char *)scratch->sums, SUMS_ROW_AT, false, NULL);
    Target target = {c, type, row_at, scratch->c_cols.at + done, add};
    store_sums(&target, epilogue, scratch->sums, BLOCK_COLS, min(TILE_ROWS, rows - row) >> shift,
               (cols - done) >> shift);
  }
}

HOT void multiply_block_into_band(Scratch *scratch, int32_t band_row, bool add) {
  int32_t depth = scratch->a_depth.count;
  for (int32_t row = 0; row < scratch->a_rows.count; row += TILE_ROWS) {
    Panel a = panel_at(scratch, NULL, row);
    multiply_tiles(&a, scratch->packed_b, depth, tiles_for(scratch->b_cols.count),
                   (char *)(scratch->sums + (band_row + row) * BLOCK_COLS), SUMS_ROW_AT, add, NULL);
  }
}

// Rows [first, last) of the columns that are selected, over the whole depth.
INLINE void multiply_band(const Product *product, Scratch *scratch, char *const data[3],
                          int32_t first, int32_t last, bool half) {
  int32_t depth = product->depth.size, row_step = BLOCK_ROWS / parts_of(product);
  // Equal blocks, so that the last one is not a sliver that pays a full pass over C.
  int32_t depth_step = (depth - 1) / ((depth - 1) / BLOCK_DEPTH + 1) + 1;
  for (int32_t k = 0, span; k < depth; k += span) {
    span = min(depth_step, depth - k);
    select_block(&scratch->a_depth, k, span);
    select_block(&scratch->b_depth, k, span);
    pack_b(scratch, data[B], product->type[B]);
    for (int32_t row = first, rows; row < last; row += rows) {
      rows = min(row_step, last - row);
      select_block(&scratch->a_rows, row, rows);
      // Rows that are already runs of the right type are read in place, behind the multiplies.
      bool in_place = product->type[A] == NATIVE && product->type[C] == NATIVE && scratch->a_depth.dense;
      if (!in_place) pack_a(scratch, data[A], product->type[A]);
      if (half) {
        multiply_block_into_band(scratch, row - first, k > 0);
      } else {
        select_block(&scratch->c_rows, row, rows);
        multiply_block(scratch, in_place ? data[A] : NULL, data[C], product->type[C],
                       k > 0 || scratch->epilogue.adds);
      }
    }
  }
}

HOT void multiply_packed(const Product *product, Scratch *scratch, char *const data[3]) {
  bool half = NATIVE == F32 && product->type[C] == F16;
  int32_t rows = product->rows.size, cols = product->cols.size;
  for (int32_t col = 0, span; col < cols; col += span) {
    span = min(BLOCK_COLS / parts_of(product), cols - col);
    select_block(&scratch->b_cols, col, span);
    select_block(&scratch->c_cols, col, span);
    for (int32_t row = 0, band; row < rows; row += band) {
      band = half ? min(BAND_ROWS, rows - row) : rows;
      multiply_band(product, scratch, data, row, row + band, half);
      if (!half) continue;
      select_block(&scratch->c_rows, row, band);
      Target target = {data[C], F16, scratch->c_rows.at, scratch->c_cols.at, false};
      store_sums(&target, &scratch->epilogue, scratch->sums, BLOCK_COLS, band, span);
    }
  }
}
