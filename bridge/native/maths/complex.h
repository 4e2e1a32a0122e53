// abs, exp and sqrt of complex numbers. libm takes those that are not finite, or are extreme.
#pragma once
#include "exponential.h"
#include "roots.h"
#include "trigonometric.h"

template <class Mask, class V, class Function> INLINE Complex<V> except(Mask mask, Complex<V> z, Complex<V> result, Function function) {
  if (__builtin_expect(any(mask), 0))
    UNROLL for (int lane = 0; lane < LANES<Element<V>>; lane++)
      if (mask[lane]) {
        _Complex double value = function(__builtin_complex(double(z.real[lane]), double(z.imag[lane])));
        result.real[lane] = __real__ value, result.imag[lane] = __imag__ value;
      }
  return result;
}

template <class Function> INLINE Complex<Doubles> in_double(Function function, Complex<Doubles> z) { return function(z.real, z.imag); }

template <class Function> INLINE Complex<Floats> in_double(Function function, Complex<Floats> z) {
  Complex<Doubles> low = function(low_half(z.real), low_half(z.imag)), high = function(high_half(z.real), high_half(z.imag));
  return {narrowed(low.real, high.real), narrowed(low.imag, high.imag)};
}

struct ComplexAbsolute : Operation<1, false> {
  template <class V> INLINE V apply(Complex<V> z) { return Hypot::apply(z.real, z.imag); }
};

struct ComplexExp : Operation<1, false> {
  INLINE _Complex double of_one(_Complex double z) { return __builtin_cexp(z); }

  INLINE Complex<Floats> apply(Complex<Floats> z) {
    Floats size = Exp::apply(z.real), sine = in_double(Sine<false>::short_sine, z.imag), cosine = in_double(Sine<true>::short_sine, z.imag);
    auto is_usual = (absolute(z.real) < single(87)) & (absolute(z.imag) < single(QuarterTurns::LARGEST));
    return except(~is_usual, z, Complex<Floats>{size * cosine, size * sine}, of_one);
  }

  INLINE Complex<Doubles> apply(Complex<Doubles> z) {
    LongPower power = LongPower::of_e(z.real);
    QuarterTurns turns = QuarterTurns::of(z.imag);
    Doubles size = power.fraction() * power.whole.power_of_two(), sine = turns.sine(), cosine = turns.cosine();
    Complex<Doubles> result = {size * turns.placed<true>(sine, cosine), size * select(z.imag == 0, z.imag, turns.placed<false>(sine, cosine))};
    return except(~(absolute(z.real) < constant(708)) | turns.is_hard(z.imag), z, result, of_one);
  }
};

struct ComplexSquareRoot : Operation<1, false> {
  template <class V> INLINE Complex<V> apply(Complex<V> z) {
    auto of_doubles = [](Doubles x, Doubles y) {
      Doubles large = square_root((absolute(x) + square_root(x * x + y * y)) * constant(0.5));
      Doubles small = unless(large == 0, absolute(y) / (large + large));
      return Complex<Doubles>{select(x >= 0, large, small), with_sign_of(y, select(x >= 0, small, large))};
    };
    auto is_usual = Hypot::is_usual(z.real, z.imag, z.real * z.real + z.imag * z.imag);
    return except(~is_usual, z, in_double(of_doubles, z), [](_Complex double z) { return __builtin_csqrt(z); });
  }
};
