// What the transcendental functions share: constants, Taylor series, and powers of two.
//
// A function keeps its rounding errors in a tail. Where that would take many steps for float32, it
// is computed in float64 with a short series instead.
#pragma once
#include "loops/vector.h"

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

// A constant as the nearest T, and what that leaves.
template <class T> struct Exactly {
  T high, low;
  constexpr Exactly(long double value) : high(value), low(value - high) {}
};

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

// Nearly the best polynomial from `low` to `high` for the function that has these Taylor factors.
// It agrees with that at Chebyshev's points, and needs fewer terms than the series would.
template <int TERMS, class T, class Factor> constexpr Series<TERMS, T> fitted(long double low, long double high, Factor factor) {
  long double points[TERMS] = {}, values[TERMS] = {}, factors[TERMS + 1] = {}, taylor[40] = {};
  for (int n = 0; n < 40; n++) taylor[n] = factor(n);
  for (int i = 0; i < TERMS; i++) {
    long double cosine = 0;
    for (int n = 0; n < 12; n++) cosine += taylor_term(PI * (i + 0.5L) / TERMS, 2 * n) * (n % 2 ? -1 : 1);
    points[i] = (low + high + (high - low) * cosine) / 2;
    for (int n = 39; n >= 0; n--) values[i] = values[i] * points[i] + taylor[n];
  }
  for (int order = 1; order < TERMS; order++)
    for (int i = TERMS - 1; i >= order; i--) values[i] = (values[i] - values[i - 1]) / (points[i] - points[i - order]);
  for (int i = TERMS - 1; i >= 0; i--) {
    for (int n = TERMS; n >= 0; n--) factors[n] = (n ? factors[n - 1] : values[i]) - factors[n] * points[i];
  }
  return {[&](int i) { return factors[i]; }};
}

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
