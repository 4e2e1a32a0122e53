// log, log2, log10 and log1p. With s = f/(2 + f), ln(1 + f) is 2·(s + s³/3 + s⁵/5 + …).
#pragma once
#include "loops/mapping.h"
#include "series.h"

// A positive normal number as 2ᵉˣᵖᵒⁿᵉⁿᵗ·(1 + excess), with the second factor between √½ and √2.
struct Decomposed {
  Doubles exponent, excess;

  INLINE Decomposed of(Doubles x) {
    constexpr uint64_t ROOT_OF_HALF = __builtin_bit_cast(uint64_t, 0.7071067811865476), ONE = 1023ull << 52;
    Bits moved = (Bits)x + constant_bits(ONE - ROOT_OF_HALF);
    Doubles exponent = (Doubles)(moved >> 52 | (Bits)constant(0x1p52)) - constant(0x1p52 + 1023);
    Bits factor = (moved & constant_bits((1ull << 52) - 1)) + constant_bits(ROOT_OF_HALF);
    return {exponent, (Doubles)factor - constant(1)};
  }

  // In this base, to float32's precision or a little more.
  template <int TERMS, int BASE> __attribute__((always_inline)) Doubles short_log() const {
    constexpr long double UNIT = BASE == 2 ? LN2 : BASE == 10 ? LN10 : 1;
    constexpr Series<TERMS> SERIES([](int i) { return 2 / UNIT / (2 * i + 1); });
    Doubles s = excess / (excess + constant(2));
    return multiply_add(s, SERIES(s * s), BASE == 2 ? exponent : exponent * constant(LN2 / UNIT));
  }

  // To float64's precision. `correction` is a tiny term of a natural logarithm.
  template <int BASE> __attribute__((always_inline)) Doubles long_log(Doubles correction = splat(-0.0)) const {
    constexpr auto SERIES = fitted<7, double>(0, 0.0295, [](int i) { return 2.0L / (2 * i + 3); });
    Doubles s = excess / (excess + constant(2)), square = s * s, half_square = constant(0.5) * excess * excess;
    // ln(1 + excess) = excess − half_square + tail
    Doubles tail = s * multiply_add(square, SERIES(square), half_square);
    if constexpr (BASE == 0) {
      constexpr Split STEP(LN2, 40);
      tail = multiply_add(exponent, constant(STEP.low), tail + correction);
      return multiply_add(exponent, constant(STEP.high), excess - (half_square - tail));
    } else {
      constexpr long double UNIT = BASE == 2 ? LN2 : LN10;
      constexpr Split STEP(LN2 / UNIT, 40), SCALE(1 / UNIT, 30);
      Doubles head = (Doubles)((Bits)(excess - half_square) & constant_bits(~0ull << 32));
      tail += excess - head - half_square;
      Doubles whole = exponent * constant(STEP.high), part = head * constant(SCALE.high), sum = whole + part;
      Doubles rest = multiply_add(head + tail, constant(SCALE.low), exponent * constant(STEP.low));
      return sum + (multiply_add(tail, constant(SCALE.high), rest) + (whole - sum + part));
    }
  }

  __attribute__((always_inline)) Doubles natural_log(Doubles correction) const { return long_log<0>(correction); }
};

// The same for float32.
struct SingleDecomposed {
  Floats exponent, excess;

  INLINE SingleDecomposed of(Floats x) {
    Ints exponent = ((Ints)x - (Ints)single(0.70710678f)) >> 23;
    return {__builtin_convertvector(exponent, Floats), (Floats)((Ints)x - (exponent << 23)) - single(1)};
  }

  __attribute__((always_inline)) Floats natural_log(Floats correction = splat(-0.0f)) const {
    constexpr Series<4, float> SERIES([](int i) { return 2.0L / (2 * i + 3); });
    constexpr Split STEP(LN2, 15);
    Floats s = excess / (excess + single(2)), square = s * s, half_square = single(0.5f) * excess * excess;
    Floats tail = multiply_add(s, multiply_add(square, SERIES(square), half_square), exponent * single(STEP.low) + correction);
    return multiply_add(exponent, single(STEP.high), excess - (half_square - tail));
  }
};

INLINE Decomposed decomposed(Doubles x) { return Decomposed::of(x); }
INLINE SingleDecomposed decomposed(Floats x) { return SingleDecomposed::of(x); }

// Of a subnormal number too.
template <class V> INLINE auto decomposed_in_full(V x) {
  auto is_normal = x >= opaque<Element<V>>(sizeof x[0] == 4 ? __FLT_MIN__ : __DBL_MIN__);
  auto parts = decomposed(select(is_normal, x, x * opaque<Element<V>>(0x1p54)));
  parts.exponent -= unless(is_normal, opaque<Element<V>>(54));
  return parts;
}

// Given plain constants, clang would make twenty instructions of each of these tests.
INLINE Ints is_positive_normal(Floats x) { return (x >= single(__FLT_MIN__)) & (x <= single(__FLT_MAX__)); }
INLINE auto is_positive_normal(Doubles x) { return (x >= constant(__DBL_MIN__)) & (x <= constant(__DBL_MAX__)); }

// `result` where x is positive and finite, and elsewhere its logarithm.
template <class V> INLINE V with_log_limits(V x, V result) {
  if (__builtin_expect(all(is_positive_normal(x)), 1)) return result;
  auto is_ordinary = (x > 0) & (x < __builtin_inff());
  return select(is_ordinary, result, select(x == 0, V{} - __builtin_inff(), square_root(x)));
}

HOT Floats unusual_log(Floats x) { return with_log_limits(x, decomposed_in_full(x).natural_log()); }

// A BASE of 0 stands for e.
template <int BASE> struct Log : Operation<1, false> {
  INLINE Floats apply(Floats x) {
    if constexpr (BASE == 0) return all(is_positive_normal(x)) ? decomposed(x).natural_log() : unusual_log(x);
    return with_log_limits(x, in_double([](Doubles x) { return Decomposed::of(x).short_log<5, BASE>(); }, x));
  }

  INLINE Doubles apply(Doubles x) {
    Decomposed parts = Decomposed::of(x);
    if (__builtin_expect(any(x < constant(__DBL_MIN__)), 0)) parts = decomposed_in_full(x);
    return with_log_limits(x, parts.long_log<BASE>());
  }
};

struct Log1p : Operation<1, false> {
  INLINE Floats apply(Floats x) {
    auto of_double = [](Doubles x) {
      Decomposed parts = Decomposed::of(x + constant(1));
      parts.excess = select(parts.exponent == 0, x, parts.excess);
      return parts.short_log<5, 0>();
    };
    return with_log_limits(x + 1, with_sign_of(x, in_double(of_double, x)));
  }

  INLINE Doubles apply(Doubles x) {
    Doubles one = constant(1), sum = x + one;
    Decomposed parts = Decomposed::of(sum);
    auto is_near_zero = parts.exponent == 0;
    Doubles lost = smaller(x, one) - (sum - larger(x, one));
    parts.excess = select(is_near_zero, x, parts.excess);
    return with_log_limits(sum, with_sign_of(x, parts.long_log<0>(select(is_near_zero, Doubles{}, lost / sum))));
  }
};
