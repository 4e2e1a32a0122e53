// What the transcendental functions share: constants, Taylor series, and powers of two.
//
// A function keeps its rounding errors in a tail. Where that would take many steps for float32, it
// is computed in float64 with a short series instead.
#pragma once
#include "vector.h"

// long double has 113 bits here. It is used only by the compiler.
constexpr long double LN2 = 0.693147180559945309417232121458176568L;
constexpr long double LN10 = 2.302585092994045684017991454684364208L;
constexpr long double PI = 3.141592653589793238462643383279502884L;

// A constant whose `high` part ends early, so that a small multiple of it is exact.
struct Split {
  double high, low;
  constexpr Split(long double value, int fraction_bits)
      : high(double(__int128(value * (__int128(1) << fraction_bits))) / double(__int128(1) << fraction_bits)),
        low(value - high) {}
};

// V8 builds a vector constant anew each time round a loop, but leaves a splat where it is put.
template <class T> INLINE Vector<T> opaque(T value) {
  __asm__("" : "+r"(value));
  return splat(value);
}

INLINE Doubles constant(double value) { return opaque(value); }
INLINE Floats single(float value) { return opaque(value); }
INLINE Bits constant_bits(uint64_t value) { return (Bits)opaque(__builtin_bit_cast(double, value)); }

template <int TERMS, class T = double> struct Series {
  T factors[TERMS];

  template <class Factor> constexpr Series(Factor factor) {
    for (int i = 0; i < TERMS; i++) factors[i] = factor(i);
  }

  // Even and odd terms apart, which halves the wait for each step.
  __attribute__((always_inline)) Vector<T> operator()(Vector<T> x) const {
    Vector<T> square = x * x, sums[2] = {opaque(factors[TERMS - 1]), opaque(factors[TERMS - 2])};
    UNROLL for (int i = 2; i < TERMS; i++) sums[i % 2] = multiply_add(sums[i % 2], square, opaque(factors[TERMS - 1 - i]));
    return multiply_add(sums[TERMS % 2], x, sums[1 - TERMS % 2]);
  }
};

// xⁿ/n!
constexpr long double taylor_term(long double x, int n) { return n ? taylor_term(x, n - 1) * x / n : 1; }

// The integer nearest to a number under 2⁵¹. Adding this shift leaves it in the low bits.
struct Rounded {
  static constexpr double SHIFT = 0x1.8p52;
  Doubles shifted;

  INLINE Rounded of(Doubles x) { return {x + constant(SHIFT)}; }
  INLINE Rounded of_product(Doubles x, double factor) { return {multiply_add(x, constant(factor), constant(SHIFT))}; }
  __attribute__((always_inline)) Doubles value() const { return shifted - constant(SHIFT); }
  // 2 to the power of this plus `offset`, which must give a normal number.
  __attribute__((always_inline)) Doubles power_of_two(int offset = 0) const {
    return (Doubles)(((Bits)shifted << 52) + constant_bits(uint64_t(1023 + offset) << 52));
  }
};

// NaN stays.
INLINE Doubles clamped(Doubles x, double low, double high) { return smaller(larger(x, constant(low)), constant(high)); }
INLINE Floats clamped(Floats x, float low, float high) { return smaller(larger(x, single(low)), single(high)); }

// For a result that is positive or already has this sign.
template <class V> INLINE V with_sign_of(V x, V result) { return (V)((v128_t)result | ((v128_t)x ^ (v128_t)absolute(x))); }

// Where `mask` is set, libm gives the result.
template <class Mask, class V, class Function> INLINE V except(Mask mask, V result, Function of_lane) {
  if (__builtin_expect(any(mask), 0))
    UNROLL for (int lane = 0; lane < int(16 / sizeof result[0]); lane++)
      if (mask[lane]) result[lane] = of_lane(lane);
  return result;
}
