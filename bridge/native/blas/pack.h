// Copies a block of an operand into panels of the accumulator type: [panel][depth][width].
#pragma once
#include "scratch.h"

// Depth read per sweep when lines are adjacent: few enough streams for the prefetcher.
enum { SWEEP_DEPTH = 8 };

INLINE void copy_adjacent_lines(Scalar *out, const char *data, Type type, int32_t width,
                                int32_t panels, const Offsets *depth) {
  int32_t count = depth->count, vector_bytes = LANES * type_bytes(type);
  for (int32_t first = 0; first < count; first += SWEEP_DEPTH) {
    int32_t last = min(first + SWEEP_DEPTH, count);
    for (int32_t panel = 0; panel < panels; panel++) {
      const char *from = data + panel * width * type_bytes(type);
      Vector *to = (Vector *)(out + (panel * count + first) * width);
      for (int32_t k = first; k < last; k++)
        UNROLL for (int32_t v = 0; v < width / LANES; v++)
          *to++ = load_vector(from + depth->at[k] + v * vector_bytes, type);
    }
  }
}

INLINE void transpose_panel(Scalar *out, const char *data, Type type, int32_t width,
                            const int32_t *lines, int32_t count) {
  const char *from[TILE_COLS];
  UNROLL for (int32_t line = 0; line < width; line++) from[line] = data + lines[line];
  int32_t k = 0;
  for (; k + LANES <= count; k += LANES)
    UNROLL for (int32_t line = 0; line < width; line += LANES) {
      Vector square[LANES];
      UNROLL for (int32_t i = 0; i < LANES; i++)
        square[i] = load_vector(from[line + i] + k * type_bytes(type), type);
      transpose(square);
      UNROLL for (int32_t i = 0; i < LANES; i++)
        *(Vector *)(out + (k + i) * width + line) = square[i];
    }
  for (; k < count; k++)
    UNROLL for (int32_t line = 0; line < width; line++)
      out[k * width + line] = load_scalar(from[line] + k * type_bytes(type), type);
}

INLINE void gather_panel(Scalar *out, const char *data, Type type, int32_t width,
                         const int32_t *lines, const Offsets *depth) {
  int32_t count = depth->count;
  for (int32_t line = 0; line < width; line += 4) {
    const char *from[4];
    UNROLL for (int32_t i = 0; i < 4; i++) from[i] = data + lines[line + i];
    for (int32_t k = 0; k < count; k++) {
      int32_t offset = depth->at[k];
      UNROLL for (int32_t i = 0; i < 4; i++)
        out[k * width + line + i] = load_scalar(from[i] + offset, type);
    }
  }
}

HOT void gather_any_panel(Scalar *out, const char *data, Type type, int32_t width,
                          const int32_t *lines, const Offsets *depth) {
  gather_panel(out, data, type, width, lines, depth);
}

INLINE void pack_typed(Scalar *out, const char *data, Type type, int32_t width,
                       const Offsets *lines, const Offsets *depth) {
  int32_t line = 0;
  if (lines->dense) {
    copy_adjacent_lines(out, data + lines->at[0], type, width, lines->count / width, depth);
    line = lines->count / width * width;
  }
  for (; line < lines->count; line += width) {
    Scalar *panel = out + line * depth->count;
    const int32_t *at = lines->at + line;
    if (depth->dense)
      transpose_panel(panel, data + depth->at[0], type, width, at, depth->count);
    else if (is_run(at, width, type_bytes(type)))
      copy_adjacent_lines(panel, data + at[0], type, width, 1, depth);
    else
      gather_panel(panel, data, type, width, at, depth);
  }
}

INLINE void pack(Scalar *out, const char *data, Type type, int32_t width, const Offsets *lines,
                 const Offsets *depth) {
  if (component_type(type) == NATIVE)
    pack_typed(out, data, NATIVE, width, lines, depth);
  else if (component_type(type) == NARROW)
    pack_typed(out, data, NARROW, width, lines, depth);
  else
    for (int32_t line = 0; line < lines->count; line += width)
      gather_any_panel(out + line * depth->count, data, type, width, lines->at + line, depth);

  if (lines->parts == 2 && !is_complex(type)) {
    int32_t packed = (lines->count + width - 1) / width * width * depth->count;
    for (int32_t imaginary = 1; imaginary < packed; imaginary += 2) out[imaginary] = 0;
  }
}

HOT void pack_a(Scratch *scratch, const char *a, Type type) {
  pack(scratch->packed_a, a, type, TILE_ROWS, &scratch->a_rows, &scratch->a_depth);
}

HOT void pack_b(Scratch *scratch, const char *b, Type type) {
  pack(scratch->packed_b, b, type, TILE_COLS, &scratch->b_cols, &scratch->b_depth);
}
