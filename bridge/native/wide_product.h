// WebAssembly has no product of 128 bits, and the compiler's own is a call into another module.
#pragma once
#include "blas/product.h"

INLINE uint64_t high_product(uint64_t x, uint64_t y) {
  uint64_t x0 = (uint32_t)x, x1 = x >> 32, y0 = (uint32_t)y, y1 = y >> 32;
  // Or the compiler would see what this is, and make that call.
  __asm__("" : "+r"(x1));
  uint64_t middle = x1 * y0 + (x0 * y0 >> 32);
  return x1 * y1 + (middle >> 32) + ((x0 * y1 + (uint32_t)middle) >> 32);
}
