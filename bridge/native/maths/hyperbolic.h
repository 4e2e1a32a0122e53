// sinh, cosh and their inverses.
#pragma once
#include "exponential.h"
#include "logarithm.h"

template <bool IS_COSH> struct Hyperbolic : Operation<1, false> {
  // With |x| = n·ln 2 + r, it is a sum of the even and the odd terms of eʳ, times 2ⁿ ± 2⁻ⁿ.
  template <class V> INLINE V apply(V x) {
    typedef Element<V> T;
    typedef __typeof__(x == x) Words;
    constexpr bool IS_SINGLE = sizeof(T) == 4;
    constexpr int FRACTION = IS_SINGLE ? 23 : 52;
    constexpr Split STEP(LN2, IS_SINGLE ? 15 : 40);
    constexpr auto EVEN = fitted<IS_SINGLE ? 3 : 5, T>(0, 0.121, [](int i) { return taylor_term(1, 2 * i + 2); });
    constexpr auto ODD = fitted<IS_SINGLE ? 2 : 5, T>(0, 0.121, [](int i) { return taylor_term(1, 2 * i + 3); });
    V size = smaller(absolute(x), opaque<T>(IS_SINGLE ? 89.5 : 710.6)), shift = opaque<T>(IS_SINGLE ? SINGLE_SHIFT : Rounded::SHIFT);
    V shifted = multiply_add(size, opaque<T>(1 / LN2), shift), whole = shifted - shift;
    V high = multiply_add(whole, opaque<T>(-STEP.high), size), low = whole * opaque<T>(-STEP.low), rest = high + low, square = rest * rest;
    // Quartered, since 2ⁿ⁻¹ may overflow where the result does not.
    Words quarter = (Words)opaque<T>(0.25);
    V up = (V)(quarter + ((Words)shifted << FRACTION)), down = (V)(quarter - ((Words)smaller(shifted, shift + opaque<T>(64)) << FRACTION));
    V of_even = IS_COSH ? up + down : up - down, of_odd = IS_COSH ? up - down : up + down;
    V tail = multiply_add(of_even, square * EVEN(square), of_odd * multiply_add(rest * square, ODD(square), low));
    V half = of_even + multiply_add(of_odd, high, tail);
    return IS_COSH ? half + half : with_sign_of(x, select(size < opaque<T>(0x1p-28), size, half + half));
  }
};

// The argument of a logarithm, as (1 + part + tiny)·2ᵈᵒᵘᵇˡⁱⁿᵍˢ, beside the function's own.
template <class V> struct OnePlus {
  V given, part, tiny, doublings;

  // Of two terms of at least 0.
  INLINE OnePlus of(V given, V x, V y, V doublings, V tiny = {}) {
    V part = x + y;
    return {given, part, smaller(x, y) - (part - larger(x, y)) + tiny, doublings};
  }

  __attribute__((always_inline)) V log() const {
    V one = opaque<Element<V>>(1), sum = part + one, lost = smaller(part, one) - (sum - larger(part, one));
    auto parts = decomposed(sum);
    parts.exponent += doublings;
    // A tiny part would be lost whole, and its logarithm is itself.
    return select(part < opaque<Element<V>>(sizeof part[0] == 4 ? 0x1p-24 : 0x1p-53), part + tiny, parts.natural_log((lost + tiny) / sum));
  }
};

// From here on, both of these are ln 2x.
template <class V> INLINE V where_one_is_lost() { return opaque<Element<V>>(sizeof(Element<V>) == 4 ? 0x1p12 : 0x1p27); }

struct Arcsinh : InStages<Arcsinh, 1> {
  template <class V> INLINE auto begin(V x) {
    V size = absolute(x), one = opaque<Element<V>>(1), square = size * size;
    auto is_large = size > where_one_is_lost<V>();
    return OnePlus<V>::of(x, size, select(is_large, -one, square / (one + square_root(one + square))), unless(~is_large, one));
  }

  template <class V> INLINE V end(const OnePlus<V> &sum) { return select(sum.given - sum.given == 0, with_sign_of(sum.given, sum.log()), sum.given); }
};

struct Arccosh : InStages<Arccosh, 1> {
  template <class V> INLINE auto begin(V x) {
    V one = opaque<Element<V>>(1), excess = x - one, twice = excess + excess, square = excess * excess;
    V root = square_root(twice + square), high = leading_half(root);
    V lost = (twice - high * high + square) / (root + high + opaque<Element<V>>(__FLT_MIN__));
    auto is_large = x > where_one_is_lost<V>();
    root = high + lost, lost = high - root + lost;
    return OnePlus<V>::of(excess, excess, unless(is_large, root), unless(~is_large, one), unless(is_large, lost));
  }

  template <class V> INLINE V end(const OnePlus<V> &sum) {
    auto is_within = (sum.given >= 0) & (sum.given - sum.given == 0);
    return __builtin_expect(all(is_within), 1) ? sum.log() : select(is_within, sum.log(), square_root(sum.given));
  }
};

struct Arctanh : InStages<Arctanh, 1> {
  template <class V> INLINE auto begin(V x) {
    V size = absolute(x), twice = size + size;
    return OnePlus<V>::of(x, twice, twice * size / (opaque<Element<V>>(1) - size), V{});
  }

  template <class V> INLINE V end(const OnePlus<V> &sum) {
    V result = opaque<Element<V>>(0.5) * sum.log(), gap = opaque<Element<V>>(1) - absolute(sum.given);
    return with_sign_of(sum.given, __builtin_expect(all(gap > 0), 1) ? result : select(gap > 0, result, 1 / square_root(gap)));
  }
};
