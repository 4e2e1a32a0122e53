// float16 conversions. WebAssembly has no instructions for them.
#pragma once
#include <wasm_simd128.h>

#include "product.h"

// Takes one float16 in the low half of each 32-bit lane.
INLINE v128_t widen_halves(v128_t halves) {
  v128_t sign = wasm_i32x4_shl(wasm_v128_and(halves, wasm_i32x4_splat(0x8000)), 16);
  v128_t magnitude = wasm_i32x4_shl(wasm_v128_and(halves, wasm_i32x4_splat(0x7fff)), 13);
  v128_t rebias = wasm_i32x4_splat(112 << 23);
  v128_t special = wasm_i32x4_gt(magnitude, wasm_i32x4_splat((31 << 23) - 1));
  v128_t normal = wasm_i32x4_add(wasm_i32x4_add(magnitude, rebias), wasm_v128_and(special, rebias));
  v128_t smallest_normal = wasm_f32x4_splat(0x1p-14f);
  v128_t subnormal = wasm_f32x4_sub(wasm_v128_or(magnitude, smallest_normal), smallest_normal);
  v128_t is_subnormal = wasm_i32x4_lt(magnitude, wasm_i32x4_splat(1 << 23));
  return wasm_v128_or(sign, wasm_v128_bitselect(subnormal, normal, is_subnormal));
}

INLINE float widen_half(uint16_t half) {
  return wasm_f32x4_extract_lane(widen_halves(wasm_i32x4_splat(half)), 0);
}

// Rounds to nearest, ties to even, and notes overflow and underflow.
INLINE uint16_t round_to_half(float value, Rounding *flags) {
  union { float number; uint32_t bits; } given = {value}, shifted;
  uint16_t sign = given.bits >> 16 & 0x8000;
  given.bits &= 0x7fffffff;
  if (given.bits > 0x7f800000) return sign | 0x7e00;
  if (given.number >= 65520.0f) {
    if (given.bits != 0x7f800000) *flags |= OVERFLOWED;
    return sign | 0x7c00;
  }
  if (given.number < 0x1p-14f) {
    // Beside 0.5 a float32's last bit weighs 2^-24, as a subnormal float16's does.
    shifted.number = given.number + 0.5f;
    if (shifted.number - 0.5f != given.number) *flags |= UNDERFLOWED;
    return sign | (shifted.bits - 0x3f000000);
  }
  uint32_t odd = given.bits >> 13 & 1;
  return sign | (given.bits - (112u << 23) + 0xfff + odd) >> 13;
}
