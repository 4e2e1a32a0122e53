// Byte offsets for a block of a group's indices. They let one kernel serve every layout.
#pragma once
#include "product.h"

enum { MAX_BLOCK = 4096, BLOCK_PADDING = 8 };

typedef struct {
  const Group *group;
  Operand operand;
  int32_t parts;       // entries for each index: 2 when its real and imaginary parts get one each
  int32_t part_step;   // bytes from the real to the imaginary part
  int32_t item_bytes;  // the step between entries that counts as dense
  int32_t start, span; // the indices that are selected
  int32_t count;       // entries
  bool dense;
  int32_t at[MAX_BLOCK + BLOCK_PADDING];
} Offsets;

INLINE void bind_offsets(Offsets *table, const Product *product, const Group *group,
                         Operand operand, bool split_parts) {
  Type type = product->type[operand];
  table->group = group;
  table->operand = operand;
  table->parts = split_parts ? 2 : 1;
  table->item_bytes = type_bytes(component_type(type));
  table->part_step = is_complex(type) ? table->item_bytes : 0;
  table->start = -1;
}

INLINE bool is_run(const int32_t *offsets, int32_t count, int32_t step) {
  for (int32_t i = 1; i < count; i++)
    if (offsets[i] != offsets[i - 1] + step) return false;
  return true;
}

HOT void fill_offsets(Offsets *table, int32_t start, int32_t span) {
  const Group *group = table->group;
  int32_t step = inner_stride(group, table->operand);
  int32_t inner = group->rank ? group->axes[group->rank - 1].size : 1;
  int32_t *at = table->at;
  for (int32_t done = 0; done < span;) {
    int32_t offset = offset_of(group, table->operand, start + done);
    int32_t run = min(span - done, inner - (start + done) % inner);
    for (int32_t i = 0; i < run; i++) at[done + i] = offset + i * step;
    done += run;
  }
  if (table->parts == 2)
    for (int32_t i = span - 1; i >= 0; i--) {
      at[2 * i + 1] = at[i] + table->part_step;
      at[2 * i] = at[i];
    }
  table->start = start;
  table->span = span;
  table->count = span * table->parts;
  table->dense = is_run(at, table->count, table->item_bytes);
  // Edge tiles read the last line again, which is always in bounds, and drop those results.
  for (int32_t i = 0; i < BLOCK_PADDING; i++) at[table->count + i] = at[table->count - 1];
}

// A batch of small matrices selects the same block each time, so that costs nothing.
INLINE void select_block(Offsets *table, int32_t start, int32_t span) {
  if (table->start != start || table->span != span) fill_offsets(table, start, span);
}
