// How the kernels divide the workspace.
#pragma once
#include "offsets.h"
#include "store.h"

// 4 rows of 2 vectors is the largest tile that V8 keeps in x86's 16 registers.
enum { TILE_ROWS = 4, TILE_COLS = 2 * LANES };
// A panel of A stays in the L1 cache while a block of B streams from L2. Deep blocks spare
// passes over C.
enum { BLOCK_ROWS = 64, BLOCK_DEPTH = 1024, BLOCK_COLS = 512 / sizeof(Scalar) };
// float16 results are summed in float32, this many rows at a time.
enum { BAND_ROWS = 512 };
enum { SKINNY_ROWS = 4 };

typedef struct {
  Scalar packed_a[BLOCK_ROWS * BLOCK_DEPTH];
  Scalar packed_b[BLOCK_DEPTH * BLOCK_COLS];
  Scalar sums[BAND_ROWS * BLOCK_COLS];
  Offsets a_rows, a_depth, b_cols, b_depth, c_rows, c_cols;
  Epilogue epilogue;
} Scratch;

_Static_assert(sizeof(Scratch) <= WORKSPACE_BYTES, "the workspace is too small");
_Static_assert(SKINNY_ROWS * MAX_BLOCK <= BLOCK_ROWS * BLOCK_DEPTH, "skinny rows must fit packed_a");
_Static_assert(SKINNY_ROWS * MAX_BLOCK <= BAND_ROWS * BLOCK_COLS, "skinny sums must fit sums");

// A complex product is a real one with a row and a column for each part. Its four sums meet only
// when they are stored, which keeps `r @ r.conj().T` exactly Hermitian.
INLINE int32_t parts_of(const Product *product) { return is_complex(product->type[C]) ? 2 : 1; }

INLINE Scratch *bind_scratch(const Product *product, Scratch *scratch) {
  scratch->epilogue = epilogue_for(product->scaling);
  bool split = parts_of(product) == 2;
  bind_offsets(&scratch->a_rows, product, &product->rows, A, split);
  bind_offsets(&scratch->a_depth, product, &product->depth, A, false);
  bind_offsets(&scratch->b_cols, product, &product->cols, B, split);
  bind_offsets(&scratch->b_depth, product, &product->depth, B, false);
  bind_offsets(&scratch->c_rows, product, &product->rows, C, false);
  bind_offsets(&scratch->c_cols, product, &product->cols, C, false);
  return scratch;
}
