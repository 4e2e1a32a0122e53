// The entry to the module that a worker runs: blas/ alone, on a memory of its own.
#include "blas/product.h"

static _Alignas(64) char workspace[WORKSPACE_BYTES];

__attribute__((export_name("multiply"))) Rounding multiply_tile(const int32_t *descriptor, char *a, char *b, char *c) {
  Product product = described(descriptor);
  product.data[A] = a, product.data[B] = b, product.data[C] = c;
  product.must_pack = true;
  return multiply(&product, workspace);
}
