// exp, exp2, expm1 and tanh.
#pragma once
#include "loops/mapping.h"
#include "series.h"

// Adding this to a float32 rounds it, and leaves the integer in the low bits.
constexpr float SINGLE_SHIFT = 0x1.8p23f;

// 2ⁿ·fraction, for n + SINGLE_SHIFT. It scales in two steps, so that it can overflow, or be subnormal.
INLINE Floats single_scaled(Floats shifted, Floats fraction) {
  Ints half = (Ints)shifted >> 1 << 23, other = ((Ints)shifted << 23) - half, one = (Ints)single(1);
  return fraction * (Floats)(half + one) * (Floats)(other + one);
}

// 2ⁿ·eʳᵉˢᵗ
INLINE Floats single_power(Floats shifted, Floats rest) {
  constexpr Series<6, float> SERIES([](int i) { return taylor_term(1, i + 2); });
  return single_scaled(shifted, single(1) + multiply_add(rest * rest, SERIES(rest), rest));
}

// 2ˣ = scale·(1 + excess), to float32's precision.
struct ShortPower {
  Doubles scale, excess;
};

template <int TERMS> INLINE ShortPower short_power_of_two(Doubles x) {
  constexpr Series<TERMS> SERIES([](int i) { return taylor_term(LN2, i + 1); });
  x = clamped(x, -160, 130);
  Rounded whole = Rounded::of(x);
  Doubles rest = x - whole.value();
  return {whole.power_of_two(), rest * SERIES(rest)};
}

INLINE Doubles short_expm1(Doubles x) {
  auto [scale, excess] = short_power_of_two<8>(x * constant(1 / LN2));
  return multiply_add(scale, excess, scale - constant(1));
}

// 2ʷʰᵒˡᵉ·(1 + head + tail), to float64's precision.
struct LongPower {
  Rounded whole;
  Doubles head, tail;

  // With e to the power of high + low as the second factor.
  INLINE LongPower of(Rounded whole, Doubles high, Doubles low) {
    constexpr auto SERIES = fitted<11, double>(-0.348, 0.348, [](int i) { return taylor_term(1, i + 2); });
    Doubles rest = high + low;
    return {whole, high, multiply_add(rest * rest, SERIES(rest), low)};
  }

  INLINE LongPower of_e(Doubles x) {
    constexpr Split STEP(LN2, 40);
    Rounded whole = Rounded::of_product(x, 1 / LN2);
    return of(whole, multiply_add(whole.value(), constant(-STEP.high), x), whole.value() * constant(-STEP.low));
  }

  __attribute__((always_inline)) Doubles fraction() const { return constant(1) + (head + tail); }

  // In two steps, so that it can overflow, or be subnormal.
  __attribute__((always_inline)) Doubles value() const {
    Rounded half = Rounded::of_product(whole.value(), 0.5), rest = {whole.shifted - half.value()};
    return fraction() * half.power_of_two() * rest.power_of_two();
  }
};

struct Exp : Operation<1, false> {
  INLINE Floats apply(Floats x) {
    constexpr Split STEP(LN2, 15);
    x = clamped(x, -105, 89);
    Floats shifted = multiply_add(x, single(1 / LN2), single(SINGLE_SHIFT)), whole = shifted - single(SINGLE_SHIFT);
    return single_power(shifted, multiply_add(whole, single(-STEP.low), multiply_add(whole, single(-STEP.high), x)));
  }
  INLINE Doubles apply(Doubles x) { return LongPower::of_e(clamped(x, -746, 710)).value(); }
};

struct Exp2 : Operation<1, false> {
  INLINE Floats apply(Floats x) {
    x = clamped(x, -151, 129);
    Floats shifted = x + single(SINGLE_SHIFT);
    return single_power(shifted, (x - (shifted - single(SINGLE_SHIFT))) * single(LN2));
  }
  INLINE Doubles apply(Doubles x) {
    x = clamped(x, -1076, 1025);
    Rounded whole = Rounded::of(x);
    Doubles rest = x - whole.value();
    return LongPower::of(whole, rest * constant(LN2), rest * constant(LN2 - double(LN2))).value();
  }
};

struct Expm1 : Operation<1, false> {
  INLINE Floats apply(Floats x) { return with_sign_of(x, in_double(short_expm1, x)); }
  INLINE Doubles apply(Doubles x) {
    LongPower power = LongPower::of_e(clamped(x, -40, 710));
    // Halved, since 2¹⁰²⁴ may be part of a finite result.
    Doubles scale = power.whole.power_of_two(-1);
    Doubles half = multiply_add(scale, power.tail, multiply_add(scale, power.head, scale - constant(0.5)));
    return select(absolute(x) < constant(0x1p-54), x, half + half);
  }
};

struct Tanh : Operation<1, false> {
  INLINE Floats apply(Floats x) {
    auto of_positive = [](Doubles x) {
      Doubles growth = short_expm1(x + x);
      return growth / (growth + constant(2));
    };
    return with_sign_of(x, in_double(of_positive, absolute(x)));
  }

  // Near 0, x − x·N/D from Lambert's continued fraction. Elsewhere, 1 − 2/(e²ˣ + 1).
  INLINE Doubles apply(Doubles x) {
    constexpr Series<4> NUMERATOR([](int i) { return (double[]){675675, 45045, 594, 1}[i]; });
    constexpr Series<5> DENOMINATOR([](int i) { return (double[]){2027025, 945945, 51975, 630, 1}[i]; });
    Doubles size = smaller(absolute(x), constant(20)), square = size * size;
    LongPower power = LongPower::of_e(size + size);
    auto is_small = size < constant(0.625);
    Doubles above = select(is_small, size * square * NUMERATOR(square), constant(2));
    Doubles below = select(is_small, DENOMINATOR(square), multiply_add(power.fraction(), power.whole.power_of_two(), constant(1)));
    return with_sign_of(x, select(is_small, size, constant(1)) - above / below);
  }
};
