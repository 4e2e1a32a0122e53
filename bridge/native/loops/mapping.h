// Runs an operation on vectors as a ufunc's inner loop, for operands at any strides.
//
// Every element passes through the same vector code, so its result never depends on where it lies.
#pragma once
#include "inlined.h"

// An operation derives from this, and has a static `apply` from vectors to a vector or a mask.
template <int INPUTS_, bool IS_CHEAP_ = true, bool COMPARES_ = false> struct Operation {
  static constexpr int INPUTS = INPUTS_;
  // Whether it is a few exact instructions. Those are unrolled, and NumPy may do them instead.
  static constexpr bool IS_CHEAP = IS_CHEAP_;
  static constexpr bool COMPARES = COMPARES_;
};

template <class Op, class T> struct Mapping {
  enum {
    INPUTS = Op::INPUTS,
    OUT_BYTES = Op::COMPARES ? 1 : sizeof(T),
    // Of a dense loop. A comparison fills one vector with its bytes.
    VECTORS = Op::COMPARES ? sizeof(T) : Op::IS_CHEAP ? 4 : 1,
    STEP = VECTORS * LANES<T>,
    BLOCK = 4096,
  };

  template <class Read> INLINE auto apply(Read read) {
    if constexpr (INPUTS == 1) return Op::apply(read(0));
    else if constexpr (INPUTS == 2) return Op::apply(read(0), read(1));
    else return Op::apply(read(0), read(1), read(2));
  }

  template <class Result> INLINE void store_lane(char *at, Result result, int lane) {
    if constexpr (Op::COMPARES) *at = result[lane] & 1;
    else *(T *)at = result[lane];
  }

  INLINE v128_t bytes_of(const v128_t *masks) {
    v128_t quads[4];
    UNROLL for (int i = 0; i < 4; i++)
      if constexpr (sizeof(T) == 4) quads[i] = masks[i];
      else quads[i] = wasm_i32x4_shuffle(masks[2 * i], masks[2 * i + 1], 0, 2, 4, 6);
    return wasm_i8x16_abs(wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(quads[0], quads[1]),
                                                  wasm_i16x8_narrow_i32x4(quads[2], quads[3])));
  }

  // Whole steps of dense operands. Bit i of SCALARS says that input i is one number.
  template <int SCALARS> HOT void densely(char *const *data, Py_ssize_t first, Py_ssize_t count) {
    const char *from[INPUTS];
    Vector<T> scalars[INPUTS];
    UNROLL for (int i = 0; i < INPUTS; i++) from[i] = data[i] + first * sizeof(T), scalars[i] = splat(*(T *)data[i]);
    char *out = data[INPUTS] + first * OUT_BYTES;
    for (char *end = out + count * OUT_BYTES; out != end; out += STEP * OUT_BYTES) {
      v128_t results[VECTORS];
      UNROLL for (int v = 0; v < VECTORS; v++)
        results[v] = (v128_t)apply([&](int i) { return SCALARS >> i & 1 ? scalars[i] : load<T>(from[i] + 16 * v); });
      UNROLL for (int i = 0; i < INPUTS; i++) from[i] += 16 * VECTORS;
      if constexpr (Op::COMPARES) wasm_v128_store(out, bytes_of(results));
      else UNROLL for (int v = 0; v < VECTORS; v++) wasm_v128_store(out + 16 * v, results[v]);
    }
  }

  // WIDTH elements at a time, which is a vector's worth or 1.
  template <int WIDTH> INLINE void strided(char *const *data, const Py_ssize_t *steps, Py_ssize_t first, Py_ssize_t count) {
    char *at[INPUTS + 1];
    Py_ssize_t step[INPUTS + 1];
    UNROLL for (int i = 0; i <= INPUTS; i++) step[i] = steps[i], at[i] = data[i] + first * step[i];
    _Pragma("clang loop vectorize(disable) unroll(disable)") for (; count; count -= WIDTH) {
      auto result = apply([&](int i) { return WIDTH == 1 ? splat(*(T *)at[i]) : gather<T>(at[i], step[i]); });
      UNROLL for (int lane = 0; lane < WIDTH; lane++) store_lane(at[INPUTS] + lane * step[INPUTS], result, lane);
      UNROLL for (int i = 0; i <= INPUTS; i++) at[i] += WIDTH * step[i];
    }
  }

  template <int WIDTH> HOT void strided_block(char *const *data, const Py_ssize_t *steps, Py_ssize_t first, Py_ssize_t count) {
    strided<WIDTH>(data, steps, first, count);
  }

  // NumPy has copied any input that overlaps the output otherwise than in these ways: it is the
  // output; it runs ahead of it; or, to accumulate or reduce, it is the last result.
  INLINE bool reads_its_results(char *const *data, const Py_ssize_t *steps) {
    return data[0] == data[INPUTS] - steps[INPUTS] || !steps[INPUTS];
  }

  typedef void Dense(char *const *, Py_ssize_t, Py_ssize_t);

  INLINE Dense *dense_loop(const Py_ssize_t *steps) {
    int scalars = 0;
    UNROLL for (int i = 0; i < INPUTS; i++)
      if (!steps[i]) scalars |= 1 << i;
      else if (steps[i] != sizeof(T)) return nullptr;
    if (steps[INPUTS] != OUT_BYTES) return nullptr;
    constexpr int ALL_BUT_FIRST = (1 << INPUTS) - 2;
    if constexpr (INPUTS == 2)
      if (scalars == 1) return densely<1>;
    return !scalars ? densely<0> : scalars == ALL_BUT_FIRST ? densely<ALL_BUT_FIRST> : nullptr;
  }

  HOT Outcome at_length(char *const *data, Py_ssize_t count, const Py_ssize_t *steps) {
    bool is_serial = reads_its_results(data, steps);
    Dense *dense = is_serial ? nullptr : dense_loop(steps);
    Py_ssize_t done = 0;
    for (Py_ssize_t run; dense && (run = min(count - done, BLOCK) & -STEP); done += run) dense(data, done, run);
    for (Py_ssize_t run; !is_serial && (run = min(count - done, BLOCK) & -LANES<T>); done += run)
      strided_block<LANES<T>>(data, steps, done, run);
    for (Py_ssize_t run; (run = min(count - done, BLOCK)); done += run) strided_block<1>(data, steps, done, run);
    return TAKEN;
  }

  // NumPy calls a loop once for each row, so short ones must start at once.
  INLINE Outcome run(char *const *data, Py_ssize_t count, const Py_ssize_t *steps) {
    if (!Op::IS_CHEAP) return at_length(data, count, steps);
    if (count >= 16) return reads_its_results(data, steps) ? PASSED : at_length(data, count, steps);
    if (!steps[INPUTS] && count > 1) return PASSED;
    strided<1>(data, steps, 0, count);
    return TAKEN;
  }
};

template <class Op, class T> Outcome map(const Hook *, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return Mapping<Op, T>::run(data, sizes[0], steps);
}
