// Entry to the kernels: picks the accumulator type.
#include "product.h"

char *workspace;
int32_t rounding_flags;

Group make_group(const Axis *axes, int32_t rank) {
  Group group = {axes, rank, 1};
  for (int32_t axis = 0; axis < rank; axis++) group.size *= axes[axis].size;
  return group;
}

int32_t multiply(Product product) {
  rounding_flags = 0;
  switch (component_type(product.type[C])) {
    case F64: multiply_f64(&product); break;
    case I32: multiply_i32(&product); break;
    default: multiply_f32(&product);
  }
  return rounding_flags;
}
