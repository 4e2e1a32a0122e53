// sin, cos and tan. libm takes the rare arguments that need more bits of π than these have.
#pragma once
#include "loops/mapping.h"
#include "exponential.h"

// The terms of sin or cos from this power of x on, as a series in x², for x² up to REACH/100.
template <int TERMS, int FIRST, int REACH> constexpr auto ALTERNATING = fitted<TERMS, double>(0, REACH / 100.0L, [](int i) {
  int power = FIRST + 2 * i;
  return taylor_term(1, power) * (power / 2 % 2 ? -1 : 1);
});

// An angle as so many quarter turns, and head + tail of within π/4.
struct QuarterTurns {
  static constexpr double LARGEST = 0x1p20;
  Rounded quarters;
  Doubles head, tail;

  INLINE QuarterTurns of(Doubles x) {
    constexpr Split FIRST(PI / 2, 32), SECOND(PI / 2 - FIRST.high, 64);
    Rounded quarters = Rounded::of_product(x, 2 / PI);
    Doubles count = quarters.value();
    Doubles coarse = multiply_add(count, constant(-FIRST.high), x), second = count * constant(SECOND.high);
    Doubles finer = coarse - second, lost = multiply_add(count, constant(-SECOND.low), coarse - finer - second), head = finer + lost;
    return {quarters, head, finer - head + lost};
  }

  __attribute__((always_inline)) auto is_hard(Doubles x) const {
    return ~(absolute(x) <= constant(LARGEST)) | ((absolute(head) < constant(0x1p-30)) & (absolute(x) > constant(1)));
  }

  __attribute__((always_inline)) Doubles sine() const {
    Doubles square = head * head;
    return head + multiply_add(head * square, ALTERNATING<7, 3, 62>(square), tail * (constant(1) - constant(0.5) * square));
  }

  __attribute__((always_inline)) Doubles cosine() const {
    Doubles square = head * head, half_square = constant(0.5) * square, near_peak = constant(1) - half_square;
    return near_peak + (constant(1) - near_peak - half_square + multiply_add(square * square, ALTERNATING<6, 4, 62>(square), -head * tail));
  }

  // The sine or cosine of the whole angle, from those two.
  template <bool IS_COSINE> __attribute__((always_inline)) Doubles placed(Doubles sine, Doubles cosine) const {
    Bits quadrant = (Bits)quarters.shifted + constant_bits(IS_COSINE);
    return (Doubles)((Bits)select(-(quadrant & constant_bits(1)), cosine, sine) ^ quadrant >> 1 << 63);
  }
};

struct Angle {
  Doubles x;
  QuarterTurns turns;
};

template <bool IS_COSINE> struct Sine : InStages<Sine<IS_COSINE>, 1> {
  INLINE Floats begin(Floats x) { return x; }
  INLINE Angle begin(Doubles x) { return {x, QuarterTurns::of(x)}; }

  // By half turns, to within π/2 of a zero.
  INLINE Doubles short_sine(Doubles x) {
    constexpr Split TURN(PI, 30);
    Rounded turns = IS_COSINE ? Rounded::of(multiply_add(x, constant(1 / PI), constant(0.5))) : Rounded::of_product(x, 1 / PI);
    Doubles zero = IS_COSINE ? turns.value() - constant(0.5) : turns.value();
    Doubles rest = multiply_add(zero, constant(-TURN.low), multiply_add(zero, constant(-TURN.high), x));
    return (Doubles)((Bits)(rest * multiply_add(rest * rest, ALTERNATING<5, 3, 247>(rest * rest), constant(1))) ^ (Bits)turns.shifted << 63);
  }

  INLINE Floats end(Floats x) {
    return except(absolute(x) > single(QuarterTurns::LARGEST), in_double(short_sine, x),
                  [&](int lane) { return IS_COSINE ? __builtin_cosf(x[lane]) : __builtin_sinf(x[lane]); });
  }

  INLINE Doubles end(const Angle &angle) {
    Doubles x = angle.x;
    const QuarterTurns &turns = angle.turns;
    Doubles result = turns.placed<IS_COSINE>(turns.sine(), turns.cosine());
    return except(turns.is_hard(x), IS_COSINE ? result : select(x == 0, x, result),
                  [&](int lane) { return IS_COSINE ? __builtin_cos(x[lane]) : __builtin_sin(x[lane]); });
  }
};

// Both are quotients from Lambert's continued fraction, which an odd quarter turn turns over.
struct Tan : Operation<1, false> {
  INLINE Doubles short_tangent(Doubles x) {
    constexpr Split TURN(PI / 2, 31);
    Rounded quarters = Rounded::of_product(x, 2 / PI);
    Doubles rest = multiply_add(quarters.value(), constant(-TURN.low), multiply_add(quarters.value(), constant(-TURN.high), x));
    Doubles square = rest * rest, sine = rest * multiply_add(square, square + constant(-105), constant(945));
    Doubles cosine = multiply_add(square, multiply_add(square, constant(15), constant(-420)), constant(945));
    Bits is_odd = -((Bits)quarters.shifted & constant_bits(1));
    return select(is_odd, -cosine, sine) / select(is_odd, sine, cosine);
  }

  INLINE Floats apply(Floats x) {
    Floats result = select(x == 0, x, in_double(short_tangent, x));
    return except(absolute(x) > single(QuarterTurns::LARGEST), result, [&](int lane) { return __builtin_tanf(x[lane]); });
  }

  INLINE Doubles apply(Doubles x) {
    constexpr long double ONE = 34459425;
    constexpr Series<4> ABOVE([](int i) { return (long double[]){-4729725, 135135, -990, 1}[i] / ONE; });
    constexpr Series<4> BELOW([](int i) { return (long double[]){-16216200 + ONE / 2, 945945, -13860, 45}[i] / ONE; });
    QuarterTurns turns = QuarterTurns::of(x);
    Doubles head = turns.head, square = head * head, half_square = constant(0.5) * square, near_peak = constant(1) - half_square;
    Doubles sine_tail = multiply_add(head * square, ABOVE(square), turns.tail * near_peak);
    Doubles cosine_tail = multiply_add(square, BELOW(square), constant(1) - near_peak - half_square - head * turns.tail);
    Bits is_odd = -((Bits)turns.quarters.shifted & constant_bits(1));
    Doubles above = select(is_odd, near_peak, head), above_tail = select(is_odd, cosine_tail, sine_tail);
    Doubles below = select(is_odd, head, near_peak), below_tail = select(is_odd, sine_tail, cosine_tail);
    // A short quotient, and then that of what it leaves.
    Doubles whole = below + below_tail, inverse = constant(1) / whole, high = leading_half(whole);
    Doubles quotient = leading_half((above + above_tail) * inverse);
    Doubles left = (above - quotient * high + above_tail) - quotient * (below - high + below_tail);
    Doubles result = (Doubles)((Bits)multiply_add(left, inverse, quotient) ^ is_odd << 63);
    return except(turns.is_hard(x), select(x == 0, x, result), [&](int lane) { return __builtin_tan(x[lane]); });
  }
};
