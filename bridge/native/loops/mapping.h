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
  // Whether NumPy's loop of floats is one instruction for each, which collecting lanes cannot beat.
  static constexpr bool IS_PLAIN = false;
};

// One whose steps each wait for the last, for longer than a processor can look ahead. It has `begin`,
// from vectors to some state, and `end`; `advance` may change that state between them. A run of
// vectors passes through each in turn.
template <class Op, int INPUTS> struct InStages : Operation<INPUTS, false> {
  template <class... V> INLINE auto apply(V... x) {
    auto state = Op::begin(x...);
    return Op::advance(state), Op::end(state);
  }
  template <class State> INLINE void advance(State &) {}
  typedef Op Stages;
};

// So many masks of this element size, as one vector of bools.
template <int BYTES> INLINE v128_t bools_of(const v128_t *masks) {
  if constexpr (BYTES == 1) return wasm_i8x16_abs(masks[0]);
  else {
    v128_t halved[BYTES / 2];
    UNROLL for (int i = 0; i < BYTES / 2; i++) {
      v128_t low = masks[2 * i], high = masks[2 * i + 1];
      halved[i] = BYTES == 8 ? wasm_i32x4_shuffle(low, high, 0, 2, 4, 6)
                : BYTES == 4 ? wasm_i16x8_narrow_i32x4(low, high) : wasm_i8x16_narrow_i16x8(low, high);
    }
    return bools_of<BYTES / 2>(halved);
  }
}

// For the few elements after those that are done.
template <int INPUTS> HOT Outcome finish_with_numpy(const Hook *hook, char *const *data, Py_ssize_t count, const Py_ssize_t *steps, Py_ssize_t done) {
  char *rest[INPUTS + 1];
  UNROLL for (int i = 0; i <= INPUTS; i++) rest[i] = data[i] + done * steps[i];
  if (count -= done) ((Loop *)hook->saved)(rest, &count, steps, hook->extra);
  return TAKEN;
}

template <class Op, class T> struct Mapping {
  template <class Function, class Read> INLINE auto call(Function function, Read read) {
    if constexpr (Op::INPUTS == 1) return function(read(0));
    else if constexpr (Op::INPUTS == 2) return function(read(0), read(1));
    else return function(read(0), read(1), read(2));
  }

  template <class Read> INLINE auto apply(Read read) {
    return call([](auto... x) __attribute__((always_inline)) { return Op::apply(x...); }, read);
  }

  typedef decltype(splat(T())) Given;
  typedef decltype(apply((Given(*)(int)) nullptr)) Result;
  enum {
    INPUTS = Op::INPUTS,
    OUT_BYTES = Op::COMPARES ? 1 : sizeof(Result) / LANES<T>,
    // Of a dense loop. A comparison fills one vector with its bytes.
    VECTORS = Op::COMPARES ? 16 / LANES<T> : Op::IS_CHEAP ? 64 / sizeof(Given) : 1,
    STEP = VECTORS * LANES<T>,
    BLOCK = 4096,
    SHORT = 64,
    IS_ONLY_DENSE = Op::IS_PLAIN || (Op::IS_CHEAP && !__is_floating_point(T)),
  };

  INLINE void store_one(char *at, auto result, int lane) {
    if constexpr (Op::COMPARES) *at = result[lane] & 1;
    else store_lane(at, result, lane);
  }

  template <class Read> INLINE void one_step(char *out, Read read) {
    Result results[VECTORS];
    UNROLL for (int v = 0; v < VECTORS; v++) results[v] = apply([&](int i) { return read(i, v); });
    if constexpr (Op::COMPARES) wasm_v128_store(out, bools_of<VECTORS>((const v128_t *)results));
    else UNROLL for (int v = 0; v < VECTORS; v++) store(out + sizeof(Result) * v, results[v]);
  }

  // Whole steps into a dense output. Input i is one number if bit i of SCALARS is set.
  template <int SCALARS, bool IS_DENSE> HOT void in_steps(char *const *data, const Py_ssize_t *steps, Py_ssize_t first, Py_ssize_t count) {
    const char *from[INPUTS];
    Py_ssize_t step[INPUTS];
    Given scalars[INPUTS];
    UNROLL for (int i = 0; i < INPUTS; i++)
      step[i] = IS_DENSE ? sizeof(T) : steps[i], from[i] = data[i] + first * step[i], scalars[i] = splat(*(T *)data[i]);
    char *out = data[INPUTS] + first * OUT_BYTES;
    _Pragma("clang loop unroll(disable)") for (char *end = out + count * OUT_BYTES; out != end; out += STEP * OUT_BYTES) {
      one_step(out, [&](int i, int v) {
        if (SCALARS >> i & 1) return scalars[i];
        if constexpr (IS_DENSE) return load<T>(from[i] + sizeof(Given) * v);
        const char *at = from[i];
        return from[i] += LANES<T> * step[i], gather<T>(at, step[i]);
      });
      if constexpr (IS_DENSE) UNROLL for (int i = 0; i < INPUTS; i++) from[i] += STEP * sizeof(T);
    }
  }

  HOT void in_stages(char *const *data, const Py_ssize_t *steps, Py_ssize_t first, Py_ssize_t count) {
    enum { RUN = 32 };
    auto begin = [](auto... x) __attribute__((always_inline)) { return Op::begin(x...); };
    decltype(call(begin, (Given(*)(int)) nullptr)) states[RUN];
    char *at[INPUTS + 1];
    Py_ssize_t step[INPUTS + 1];
    UNROLL for (int i = 0; i <= INPUTS; i++) step[i] = steps[i], at[i] = data[i] + first * step[i];
    for (int run; (run = min(count / LANES<T>, RUN)); count -= run * LANES<T>) {
      _Pragma("clang loop unroll(disable)") for (int v = 0; v < run; v++) {
        states[v] = call(begin, [&](int i) { return step[i] == sizeof(T) ? load<T>(at[i]) : gather<T>(at[i], step[i]); });
        UNROLL for (int i = 0; i < INPUTS; i++) at[i] += LANES<T> * step[i];
      }
      _Pragma("clang loop unroll(disable)") for (int v = 0; v < run; v++) Op::advance(states[v]);
      _Pragma("clang loop unroll(disable)") for (int v = 0; v < run; v++, at[INPUTS] += sizeof(Result)) store(at[INPUTS], Op::end(states[v]));
    }
  }

  // WIDTH elements at a time, which is a vector's worth or 1.
  template <int WIDTH> INLINE void strided(char *const *data, const Py_ssize_t *steps, Py_ssize_t first, Py_ssize_t count) {
    char *at[INPUTS + 1];
    Py_ssize_t step[INPUTS + 1];
    UNROLL for (int i = 0; i <= INPUTS; i++) step[i] = steps[i], at[i] = data[i] + first * step[i];
    _Pragma("clang loop vectorize(disable) unroll(disable)") for (; count; count -= WIDTH) {
      auto result = apply([&](int i) {
        if constexpr (IS_ONLY_DENSE) return *(Lone<T> *)at[i];
        else return WIDTH == 1 ? splat(*(T *)at[i]) : gather<T>(at[i], step[i]);
      });
      UNROLL for (int lane = 0; lane < WIDTH; lane++) store_one(at[INPUTS] + lane * step[INPUTS], result, lane);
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

  typedef void Stepper(char *const *, const Py_ssize_t *, Py_ssize_t, Py_ssize_t);

  template <bool IS_DENSE> INLINE Stepper *stepper_for(int scalars) {
    constexpr int ALL_BUT_FIRST = (1 << INPUTS) - 2;
    if constexpr (INPUTS == 2 && IS_DENSE)
      if (scalars == 1) return in_steps<1, true>;
    if (scalars == ALL_BUT_FIRST) return in_steps<ALL_BUT_FIRST, IS_DENSE>;
    return scalars && IS_DENSE ? nullptr : in_steps<0, IS_DENSE>;
  }

  INLINE Stepper *stepper(char *const *data, const Py_ssize_t *steps) {
    if (steps[INPUTS] != OUT_BYTES || reads_its_results(data, steps)) return nullptr;
    int scalars = 0, gaps = 0;
    UNROLL for (int i = 0; i < INPUTS; i++) scalars |= !steps[i] << i, gaps |= steps[i] && steps[i] != sizeof(T);
    if constexpr (requires { typename Op::Stages; }) return in_stages;
    else if constexpr (Op::IS_CHEAP && !IS_ONLY_DENSE) return gaps ? stepper_for<false>(scalars) : stepper_for<true>(scalars);
    else return gaps ? nullptr : stepper_for<true>(scalars);
  }

  HOT Outcome at_length(const Hook *hook, char *const *data, Py_ssize_t count, const Py_ssize_t *steps) {
    Stepper *in_steps = stepper(data, steps);
    Py_ssize_t done = 0;
    for (Py_ssize_t run; in_steps && (run = min(count - done, BLOCK * 8 / sizeof(T)) & -STEP); done += run) in_steps(data, steps, done, run);
    if constexpr (IS_COMPLEX<T> && IS_ONLY_DENSE) return done ? finish_with_numpy<INPUTS>(hook, data, count, steps, done) : PASSED;
    else if constexpr (IS_ONLY_DENSE) return done ? strided<1>(data, steps, done, count - done), TAKEN : PASSED;
    else {
      bool is_serial = reads_its_results(data, steps);
      for (Py_ssize_t run; !is_serial && (run = min(count - done, BLOCK) & -LANES<T>); done += run)
        strided_block<LANES<T>>(data, steps, done, run);
      for (Py_ssize_t run; (run = min(count - done, BLOCK)); done += run) strided_block<1>(data, steps, done, run);
      return TAKEN;
    }
  }

  // Gives how many it has done.
  INLINE Py_ssize_t few_vectors(char *const *data, Py_ssize_t count, const Py_ssize_t *steps) {
    if (Op::COMPARES || INPUTS > 2 || steps[0] != sizeof(T) || steps[INPUTS - 1] != sizeof(T) || steps[INPUTS] != OUT_BYTES) return 0;
    if (reads_its_results(data, steps)) return 0;
    const char *from[] = {data[0], data[INPUTS - 1]};
    char *out = data[INPUTS];
    _Pragma("clang loop unroll(disable)") for (size_t at = 0; at + 16 <= count * sizeof(T); at += 16)
      store(out + at, apply([&](int i) { return load<T>(from[!!i] + at); }));
    return count & -LANES<T>;
  }

  // NumPy calls a loop once for each row, so short ones must start at once.
  INLINE Outcome run(const Hook *hook, char *const *data, Py_ssize_t count, const Py_ssize_t *steps) {
    if constexpr (!Op::IS_CHEAP) return at_length(hook, data, count, steps);
    else {
      if (count >= SHORT) return reads_its_results(data, steps) ? PASSED : at_length(hook, data, count, steps);
      if (IS_COMPLEX<T> || (!steps[INPUTS] && count > 1)) return PASSED;
      if constexpr (!IS_COMPLEX<T>) {
        Py_ssize_t done = count >= 8 ? few_vectors(data, count, steps) : 0;
        strided<1>(data, steps, done, count - done);
      }
      return TAKEN;
    }
  }
};

template <class Op, class T> Outcome map(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return Mapping<Op, T>::run(hook, data, sizes[0], steps);
}
