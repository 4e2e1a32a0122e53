// power. Its logarithm has more digits than the result, so that a result that can be exact is.
#pragma once
#include "exponential.h"
#include "logarithm.h"
#include "loops/exact.h"

template <int EXPONENT> struct WholePower : Operation<1> {
  template <class V> INLINE V in_float64(V x) { return EXPONENT == 3 ? x * x * x : (x * x) * (x * x); }
  template <class V> INLINE V apply(V x) { return EXPONENT == 2 ? x * x : in_double(in_float64<Doubles>, x); }
};

// For numbers from √½ to √2 in steps of 1/128: a short reciprocal of each, and −ln of that.
struct Logarithms {
  static constexpr int FIRST = 90, COUNT = 92;
  struct Entry {
    double reciprocal, binary, high, low;
  } entries[COUNT] = {};

  constexpr Logarithms() {
    for (int i = 0; i < COUNT; i++) {
      long double reciprocal = int(128 * 256.0 / (FIRST + i) + 0.5) / 256.0L, s = (1 - reciprocal) / (1 + reciprocal), log = 0;
      for (int n = 45; n > 0; n -= 2) log = log * s * s + 2.0L / n;
      entries[i] = {double(reciprocal), double(log * s / LN2), Split(log * s, 40).high, Split(log * s, 40).low};
    }
  }

  struct Columns {
    Doubles first, second;
  };

  // The first or the last two fields of two entries.
  INLINE Columns at(int32_t low, int32_t high, int pair);

  // The bits of 1 + excess decide, so these are within the table whatever the number was.
  INLINE Ints places_of(Doubles excess) { return (Ints)multiply_add(excess, constant(128), constant(Rounded::SHIFT + 128 - FIRST)) << 5; }
  INLINE Ints places_of(Floats excess) { return (Ints)multiply_add(excess, single(128), single(SINGLE_SHIFT + 128 - FIRST)) << 16 >> 11; }
};

constexpr Logarithms LOGARITHMS;

inline Logarithms::Columns Logarithms::at(int32_t low, int32_t high, int pair) {
  Doubles x = load<double>((const char *)&LOGARITHMS + 16 * pair + low), y = load<double>((const char *)&LOGARITHMS + 16 * pair + high);
  return {__builtin_shufflevector(x, y, 0, 2), __builtin_shufflevector(x, y, 1, 3)};
}

// What the table makes of x: ln x is high + low + ln(1 + rest + lost).
struct Reduced {
  Doubles high, low, rest, lost;
};

INLINE Reduced reduced(Decomposed x) {
  constexpr Split STEP(LN2, 40);
  Ints places = Logarithms::places_of(x.excess);
  Doubles reciprocal = Logarithms::at(places[0], places[2], 0).first, one = constant(1), factor = x.excess + one, leading = leading_half(factor);
  auto [high, low] = Logarithms::at(places[0], places[2], 1);
  Doubles coarse = multiply_add(leading, reciprocal, -one), fine = (factor - leading) * reciprocal, rest = coarse + fine;
  return {multiply_add(x.exponent, constant(STEP.high), high),
          multiply_add(x.exponent, constant(STEP.low), low), rest, coarse - rest + fine};
}

// Makes high + low the natural logarithm of the power.
INLINE void multiply(Reduced &x, Doubles y) {
  constexpr auto SERIES = fitted<6, double>(-0.009, 0.009, [](int i) { return (i % 2 ? -1.0L : 1.0L) / (i + 3); });
  Doubles rest = x.rest;
  Doubles high = leading_half(rest), minus_half = constant(-0.5), bend = minus_half * high * high;
  Doubles first = x.high + rest, second = first + bend;
  Doubles tail = (x.low + (x.high - first + rest)) + (first - second + bend) + multiply_add(minus_half * (rest - high), rest + high, x.lost);
  Doubles log = leading_half(second), y_high = leading_half(y);
  tail = multiply_add(rest * rest * rest, SERIES(rest), second - log + tail);
  x.high = y_high * log, x.low = multiply_add(y, tail, (y - y_high) * log);
}

INLINE LongPower long_power(Doubles high, Doubles low) {
  constexpr Split STEP(LN2, 40);
  Rounded steps = Rounded::of_product(high + low, 1 / LN2);
  return LongPower::of(steps, multiply_add(steps.value(), constant(-STEP.high), high), multiply_add(steps.value(), constant(-STEP.low), low));
}

// `is_normal` says where this is right.
INLINE Doubles normal_power(const Reduced &exponent, v128_t &is_normal) {
  LongPower power = long_power(exponent.high, exponent.low);
  is_normal = (v128_t)(absolute(exponent.high) < constant(700));
  return (Doubles)((Bits)power.fraction() + ((Bits)power.whole.shifted << 52));
}

INLINE Doubles any_power(const Reduced &exponent) {
  Doubles bounded = clamped(exponent.high, -750, 715);
  return long_power(bounded, unless(bounded != exponent.high, exponent.low)).value();
}

// The same in base 2, for two lanes of float32 each: the logarithm is whole + log₂(1 + rest).
struct SingleReduced {
  Doubles whole[2], rest[2];
};

INLINE SingleReduced reduced(SingleDecomposed x) {
  Ints places = Logarithms::places_of(x.excess);
  Floats factor = x.excess + single(1);
  auto low = Logarithms::at(places[0], places[1], 0), high = Logarithms::at(places[2], places[3], 0);
  return {{low_half(x.exponent) + low.second, high_half(x.exponent) + high.second},
          {multiply_add(low_half(factor), low.first, constant(-1)), multiply_add(high_half(factor), high.first, constant(-1))}};
}

INLINE void multiply(SingleReduced &x, Floats y) {
  constexpr auto LOG = fitted<4, double>(-0.009, 0.009, [](int i) { return (i % 2 ? -1 : 1) / LN2 / (i + 1); });
  auto log = [&](int i) { return multiply_add(x.rest[i], LOG(x.rest[i]), x.whole[i]); };
  x.whole[0] = low_half(y) * log(0), x.whole[1] = high_half(y) * log(1);
}

struct SinglePower {
  Ints whole;
  Floats fraction;

  INLINE SinglePower of(Doubles low, Doubles high) {
    constexpr auto GROWTH = fitted<6, float>(-0.5, 0.5, [](int i) { return taylor_term(LN2, i + 1); });
    Rounded wholes[] = {Rounded::of(low), Rounded::of(high)};
    Floats rest = narrowed(low - wholes[0].value(), high - wholes[1].value());
    return {__builtin_shufflevector((Ints)wholes[0].shifted, (Ints)wholes[1].shifted, 0, 2, 4, 6), multiply_add(rest, GROWTH(rest), single(1))};
  }
};

INLINE Floats normal_power(const SingleReduced &exponent, v128_t &is_normal) {
  SinglePower power = SinglePower::of(exponent.whole[0], exponent.whole[1]);
  is_normal = (v128_t)(absolute(exponent.whole[0]) + absolute(exponent.whole[1]) < constant(125));
  return (Floats)((Ints)power.fraction + (power.whole << 23));
}

INLINE Floats any_power(const SingleReduced &exponent) {
  SinglePower power = SinglePower::of(clamped(exponent.whole[0], -152, 129), clamped(exponent.whole[1], -152, 129));
  return single_scaled((Floats)power.whole, power.fraction);
}

// These exponents have loops of their own, ours or NumPy's, whose results an array of them must match.
template <class V> INLINE auto is_simple(V y) { return (y == 2) | (y == 3) | (y == 4) | (y == -1) | (y == 0.5f) | (y == 1); }

template <class V> INLINE V simple_power(V x, V y) {
  V result = select(y == 3, WholePower<3>::apply(x), select(y == 4, WholePower<4>::apply(x), x));
  return select(y == 2, x * x, select(y == -1, 1 / x, select(y == 0.5f, square_root(x + 0), result)));
}

template <class V, class Exponent> HOT V unusual_power(V x, V y, Exponent exponent) {
  typedef Element<V> T;
  V size = absolute(x);
  if (any((size < opaque<T>(sizeof(T) == 4 ? __FLT_MIN__ : __DBL_MIN__)) & (x != 0))) multiply(exponent = reduced(decomposed_in_full(size)), y);
  V result = any_power(exponent);
  auto is_whole = y == __builtin_elementwise_trunc(y), is_even = y / 2 == __builtin_elementwise_trunc(y / 2);
  result = select(x == 0, unless(y > 0, opaque<T>(__builtin_inf())), result);
  result = select(is_whole & ~is_even, with_sign_of(x, result), result);
  result = select(~is_whole & (x < 0), opaque<T>(__builtin_nan("")), result);
  if (any(is_simple(y))) result = select(is_simple(y), simple_power(x, y), result);
  auto is_finite = (x - x) + (y - y) == 0;
  return except(~is_finite, select(y == 0, opaque<T>(1), result), [&](int lane) { return __builtin_pow(x[lane], y[lane]); });
}

struct Power : InStages<Power, 2> {
  template <class V> struct State {
    V x, y;
    decltype(reduced(decomposed(x))) logarithm;
  };

  template <class V> INLINE State<V> begin(V x, V y) { return {x, y, reduced(decomposed(absolute(x)))}; }
  template <class V> INLINE void advance(State<V> &state) { multiply(state.logarithm, state.y); }

  template <class V> INLINE V end(const State<V> &state) {
    typedef __typeof__(V{} == 0) Words;
    v128_t is_normal;
    V x = state.x, y = state.y, result = normal_power(state.logarithm, is_normal);
    // Each simple exponent is 3, or has one binary digit.
    Words may_be_simple = ((V)((Words)y & (Words)opaque<Element<V>>(-__builtin_inf())) == y) | (y == opaque<Element<V>>(3));
    return all(unless(may_be_simple, is_positive_normal(x) & (Words)is_normal)) ? result : unusual_power(x, y, state.logarithm);
  }
};
