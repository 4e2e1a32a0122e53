// sin and cos. libm takes the rare arguments that need more bits of π than these have.
#pragma once
#include "mapping.h"
#include "series.h"

// The terms of sin from x³ on, or of cos from x⁴ on, as a series in x².
template <int TERMS, int FIRST> constexpr Series<TERMS> ALTERNATING([](int i) {
  int power = FIRST + 2 * i;
  return taylor_term(1, power) * (power / 2 % 2 ? -1 : 1);
});

template <bool IS_COSINE> struct Sine : Operation<1, false> {
  static constexpr double LARGEST = 0x1p20;

  // By half turns, to within π/2 of a zero.
  INLINE Doubles short_sine(Doubles x) {
    constexpr Split TURN(PI, 30);
    Rounded turns = IS_COSINE ? Rounded::of(multiply_add(x, constant(1 / PI), constant(0.5))) : Rounded::of_product(x, 1 / PI);
    Doubles zero = IS_COSINE ? turns.value() - constant(0.5) : turns.value();
    Doubles rest = multiply_add(zero, constant(-TURN.low), multiply_add(zero, constant(-TURN.high), x));
    return (Doubles)((Bits)(rest * ALTERNATING<7, 1>(rest * rest)) ^ (Bits)turns.shifted << 63);
  }

  INLINE Floats apply(Floats x) {
    return except(absolute(x) > float(LARGEST), in_double(short_sine, x),
                  [&](int lane) { return IS_COSINE ? __builtin_cosf(x[lane]) : __builtin_sinf(x[lane]); });
  }

  // By quarter turns, to within π/4 of a zero or a peak.
  INLINE Doubles apply(Doubles x) {
    constexpr Split FIRST(PI / 2, 32), SECOND(PI / 2 - FIRST.high, 64);
    Rounded quarters = Rounded::of_product(x, 2 / PI);
    Doubles count = quarters.value();
    Doubles coarse = multiply_add(count, constant(-FIRST.high), x), second = count * constant(SECOND.high);
    Doubles finer = coarse - second, lost = multiply_add(count, constant(-SECOND.low), coarse - finer - second);
    Doubles head = finer + lost, tail = finer - head + lost;

    Doubles square = head * head, half_square = constant(0.5) * square, near_peak = constant(1) - half_square;
    Doubles sine = head + multiply_add(head * square, ALTERNATING<8, 3>(square), tail * near_peak);
    Doubles rest = multiply_add(square * square, ALTERNATING<7, 4>(square), -head * tail);
    Doubles cosine = near_peak + (constant(1) - near_peak - half_square + rest);

    Bits quadrant = (Bits)quarters.shifted + IS_COSINE;
    Doubles result = select(-(quadrant & constant_bits(1)), cosine, sine);
    result = (Doubles)((Bits)result ^ quadrant >> 1 << 63);
    if (!IS_COSINE) result = select(x == 0, x, result);
    auto is_hard = (absolute(x) > constant(LARGEST)) | ((absolute(head) < constant(0x1p-30)) & (count != 0));
    return except(is_hard, result, [&](int lane) { return IS_COSINE ? __builtin_cos(x[lane]) : __builtin_sin(x[lane]); });
  }
};
