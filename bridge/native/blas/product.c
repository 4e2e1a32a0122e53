// Entry to the kernels: picks the accumulator type.
#include "product.h"

char *workspace;
int32_t rounding_flags;

Group make_group(const Axis *axes, int32_t rank) {
  Group group = {axes, rank, 1};
  for (int32_t axis = 0; axis < rank; axis++) group.size *= axes[axis].size;
  return group;
}

bool multiply(Product product, Mode mode) {
  rounding_flags = 0;
  switch (component_type(product.type[C])) {
    case F64: return multiply_f64(&product, mode);
    case I32: return multiply_i32(&product, mode);
    default: return multiply_f32(&product, mode);
  }
}
