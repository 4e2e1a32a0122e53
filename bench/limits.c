// What one core can do at best from WebAssembly: the yardsticks of bench_cpu.py.
#include <wasm_simd128.h>

#define EXPORT __attribute__((visibility("default")))
#define EACH(count) _Pragma("clang loop unroll(full)") for (int i = 0; i < count; i++)

// 12 independent chains of 128-bit multiply-adds, 96 flops a round, and no memory traffic.
EXPORT float multiply_add(int rounds, float seed) {
  v128_t x = wasm_f32x4_splat(seed), y = wasm_f32x4_splat(1 - seed), sums[12];
  EACH(12) sums[i] = wasm_f32x4_splat(seed + i);
  _Pragma("clang loop unroll(disable)") while (rounds--)
    EACH(12) sums[i] = wasm_f32x4_relaxed_madd(x, y, sums[i]);
  EACH(12) x = wasm_f32x4_add(x, sums[i]);
  return wasm_f32x4_extract_lane(x, 0);
}

// Both read memory once. Which is faster depends on the prefetcher.
EXPORT int stream_in_eighths(const v128_t *data, int bytes) {
  int length = bytes / (8 * sizeof *data);
  v128_t seen[8] = {0}, all = {0};
  for (int at = 0; at < length; at++) EACH(8) seen[i] |= wasm_v128_load(data + i * length + at);
  EACH(8) all |= seen[i];
  return wasm_v128_any_true(all);
}

EXPORT int stream_in_order(const v128_t *data, int bytes) {
  v128_t seen[8] = {0}, all = {0};
  for (int at = 0; at < bytes / sizeof *data; at += 8) EACH(8) seen[i] |= wasm_v128_load(data + at + i);
  EACH(8) all |= seen[i];
  return wasm_v128_any_true(all);
}
