// Entry to the kernels: picks the accumulator type.
#include "product.h"

Group make_group(const Axis *axes, int32_t rank) {
  Group group = {axes, rank, 1};
  for (int32_t axis = 0; axis < rank; axis++) group.size *= axes[axis].size;
  return group;
}

Product described(const int32_t *word) {
  Product product = {0};
  for (Operand x = A; x <= C; x++) product.type[x] = *word++;
  Group *groups[] = {&product.batch, &product.rows, &product.cols, &product.depth};
  for (int i = 0; i < 4; i++) {
    *groups[i] = make_group((const Axis *)(word + 1), *word);
    word += 1 + *word * sizeof(Axis) / sizeof *word;
  }
  return product;
}

INLINE const Accumulator *accumulator_of(const Product *product) {
  Type type = component_type(product->type[C]);
  return type == F64 ? &in_f64 : type == I32 ? &in_i32 : &in_f32;
}

Rounding multiply(const Product *product, void *workspace) {
  return accumulator_of(product)->multiply(product, workspace);
}

bool beats_numpy(const Product *product, const ThinCosts *costs) {
  return accumulator_of(product)->beats_numpy(product, costs);
}

bool is_packed(const Product *product) { return accumulator_of(product)->is_packed(product); }
