// arcsin, arccos, arctan and arctan2.
#pragma once
#include "loops/mapping.h"
#include "series.h"

// The arcsine of |x| up to a half, and beyond that of √((1 − |x|)/2), as head + tail.
template <class V> struct ReducedArcsine {
  typedef Element<V> T;
  V is_small, head, tail;

  INLINE ReducedArcsine of(V x) {
    constexpr auto SERIES = fitted<sizeof(T) == 4 ? 5 : 13, T>(0, 0.25, [](int i) {
      long double factor = 1;
      for (int n = 1; n <= i + 1; n++) factor *= (2 * n - 1.0L) / (2 * n);
      return factor / (2 * i + 3);
    });
    V size = absolute(x), half = opaque<T>(0.5), is_small = (V)(size <= half);
    V square = select(is_small, x * x, half - half * size), root = square_root(square), high = leading_half(root);
    V lost = (square - high * high) / (root + high + opaque<T>(__FLT_MIN__));
    return {is_small, select(is_small, size, high), multiply_add(select(is_small, size, root) * square, SERIES(square), unless(is_small, lost))};
  }
};

struct Arcsin : Operation<1, false> {
  template <class V> INLINE V apply(V x) {
    constexpr Exactly<Element<V>> RIGHT(PI / 2);
    auto [is_small, head, tail] = ReducedArcsine<V>::of(x);
    return with_sign_of(x, select(is_small, head + tail, (opaque(RIGHT.high) - (head + head)) + (opaque(RIGHT.low) - (tail + tail))));
  }
};

struct Arccos : Operation<1, false> {
  template <class V> INLINE V apply(V x) {
    constexpr Exactly<Element<V>> RIGHT(PI / 2);
    auto [is_small, head, tail] = ReducedArcsine<V>::of(x);
    V angle = with_sign_of(x, head + tail), high = opaque(RIGHT.high), low = opaque(RIGHT.low);
    V half = select(x > 0, angle, high + (low + angle));
    return select(is_small, high + (low - angle), half + half);
  }
};

// Of the point (x, y), for y of at least 0. The larger of |x| and y must be neither tiny nor huge.
template <class V> INLINE V angle_above(V y, V x) {
  typedef Element<V> T;
  constexpr int BITS = sizeof(T) == 4 ? 20 : 48;
  constexpr Split RIGHT(PI / 2, BITS), EIGHTH(PI / 4, BITS), OF_HALF(0.463647609000806116214256231461214402L, BITS);
  constexpr auto SERIES = fitted<sizeof(T) == 4 ? 5 : 12, T>(0, 0.1915, [](int i) { return (i % 2 ? 1.0L : -1.0L) / (2 * i + 3); });
  V width = absolute(x), least = smaller(y, width), most = larger(width, y);
  // The angle is that of the slope 0, ½ or 1, and a little more.
  auto is_past_half = least > most * opaque<T>(7.0 / 16), is_past_one = least > most * opaque<T>(11.0 / 16);
  auto by_slope = [&](T of_half, T of_one) { return select(is_past_one, opaque(of_one), (V)(is_past_half & (decltype(is_past_half))opaque(of_half))); };
  V slope = by_slope(0.5, 1), rest = (least - slope * most) / (most + slope * least), square = rest * rest;
  V high = by_slope(OF_HALF.high, EIGHTH.high), low = rest + multiply_add(rest * square, SERIES(square), by_slope(OF_HALF.low, EIGHTH.low));
  // That is then measured from an axis, forwards or backwards.
  V one = opaque<T>(1), facing = with_sign_of(x, one), is_steep = (V)(y > width);
  V quarters = one - unless(is_steep, facing), direction = select(is_steep, -facing, facing);
  return multiply_add(quarters, opaque<T>(RIGHT.high), direction * high) + multiply_add(quarters, opaque<T>(RIGHT.low), direction * low);
}

struct Arctan : Operation<1, false> {
  template <class V> INLINE V apply(V x) { return with_sign_of(x, angle_above(smaller(absolute(x), opaque<Element<V>>(1e30)), opaque<Element<V>>(1))); }
};

struct Arctan2 : Operation<2, false> {
  template <class V> INLINE V apply(V y, V x) {
    typedef Element<V> T;
    constexpr T LARGEST = sizeof(T) == 4 ? 0x1p120 : 0x1p1000;
    V size = absolute(x) + absolute(y);
    auto is_origin = size == 0;
    V angle = angle_above(absolute(y), select(is_origin, with_sign_of(x, opaque<T>(1)), x));
    auto is_usual = ((size > opaque(1 / LARGEST)) | is_origin) & (size < opaque(LARGEST));
    return except(~is_usual, with_sign_of(y, angle), [&](int lane) { return __builtin_atan2(y[lane], x[lane]); });
  }
};
