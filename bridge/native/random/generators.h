// PCG64 and the Mersenne Twister, in the form in which NumPy's distributions call a generator.
#pragma once
#include <wasm_simd128.h>

#include "python.h"
#include "wide_product.h"

// As bridge/patch/draws.py packs it.
typedef struct {
  uint64_t low, high, step_low, step_high;
  uint32_t has_spare, spare;
} Pcg;

INLINE uint64_t pcg_next_uint64(void *state) {
  const uint64_t FACTOR_HIGH = 2549297995355413924u, FACTOR = 4865540595714422341u;
  Pcg *pcg = state;
  uint64_t low = pcg->low * FACTOR + pcg->step_low;
  pcg->high = pcg->high * FACTOR + (high_product(pcg->low, FACTOR) + pcg->low * FACTOR_HIGH + pcg->step_high + (low < pcg->step_low));
  pcg->low = low;
  return __builtin_rotateright64(pcg->high ^ low, pcg->high >> 58);
}

INLINE uint32_t pcg_next_uint32(void *state) {
  Pcg *pcg = state;
  if (pcg->has_spare) return pcg->has_spare = 0, pcg->spare;
  uint64_t both = pcg_next_uint64(pcg);
  return pcg->has_spare = 1, pcg->spare = both >> 32, both;
}

INLINE double pcg_next_double(void *state) { return (int64_t)(pcg_next_uint64(state) >> 11) * 0x1p-53; }

enum { TWISTER_WORDS = 624, TWISTER_LAG = 397 };

typedef struct {
  double gauss;
  uint32_t has_gauss, position, words[TWISTER_WORDS];
} TwisterState;

// It tempers all of its words at once.
typedef struct {
  uint32_t position, *words, *tempered;
} Twister;

HOT void temper(const uint32_t *restrict words, uint32_t *restrict tempered) {
  for (int i = 0; i < TWISTER_WORDS; i++) {
    uint32_t x = words[i] ^ words[i] >> 11;
    x ^= x << 7 & 0x9d2c5680, x ^= x << 15 & 0xefc60000;
    tempered[i] = x ^ x >> 18;
  }
}

INLINE uint32_t twisted(uint32_t own, uint32_t next, uint32_t far) {
  return far ^ ((own & 0x80000000) | (next & 0x7fffffff)) >> 1 ^ (-(next & 1) & 0x9908b0df);
}

HOT void twist(uint32_t *words, uint32_t *tempered) {
  enum { WRAP = TWISTER_WORDS - TWISTER_LAG, LAST = TWISTER_WORDS - 1 };
  for (int i = 0; i < WRAP; i++) words[i] = twisted(words[i], words[i + 1], words[i + TWISTER_LAG]);
  for (int i = WRAP; i < LAST; i++) words[i] = twisted(words[i], words[i + 1], words[i - WRAP]);
  words[LAST] = twisted(words[LAST], words[0], words[LAST - WRAP]);
  temper(words, tempered);
}

INLINE uint32_t twister_next_uint32(void *state) {
  Twister *twister = state;
  if (__builtin_expect(twister->position >= TWISTER_WORDS, 0)) twist(twister->words, twister->tempered), twister->position = 0;
  return twister->tempered[twister->position++];
}

INLINE uint64_t twister_next_uint64(void *state) {
  uint64_t high = twister_next_uint32(state);
  return high << 32 | twister_next_uint32(state);
}

INLINE double twister_next_double(void *state) {
  int64_t high = twister_next_uint32(state) >> 5;
  return (high << 26 | twister_next_uint32(state) >> 6) * 0x1p-53;
}
