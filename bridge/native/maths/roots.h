// cbrt and hypot.
#pragma once
#include "loops/mapping.h"
#include "series.h"

// The terms after the first of (1 + x) to the power of so many thirds.
template <class T, int THIRDS> constexpr Series<4, T> BINOMIAL([](int term) {
  long double factor = 1;
  for (int i = 0; i <= term; i++) factor *= (THIRDS / 3.0L - i) / (i + 1);
  return factor;
});

struct Cbrt : InStages<Cbrt, 1> {
  template <class V> struct Estimate {
    V x, root;
  };

  template <class V> INLINE Estimate<V> begin(V x) {
    typedef Element<V> T;
    typedef __typeof__(x == x) Words;
    constexpr bool IS_SINGLE = sizeof(T) == 4;
    // A third of the bits, taken from a constant, is the reciprocal root to within 4%.
    V size = absolute(x);
    Ints third = (Ints)multiply_add(__builtin_convertvector((Ints)size, Floats), single(1 / 384.0f), single(0x1p23f)) << 9;
    V inverse = (V)(opaque(IS_SINGLE ? 0x54a2'3280 : 0x553e'f100) - (Ints)((Vector<uint32_t>)third >> 2));
    V error = multiply_add(size * inverse, inverse * inverse, opaque<T>(-1));
    inverse = multiply_add(inverse * error, BINOMIAL<T, -1>(error), inverse);
    // This has so few digits that its cube is exact.
    return {x, (V)((Words)(size * inverse * inverse) & (IS_SINGLE ? (Words)opaque(~0 << 16) : (Words)constant_bits(~0ull << 36)))};
  }

  template <class V> INLINE V end(const Estimate<V> &estimate) {
    typedef Element<V> T;
    constexpr T LARGEST = sizeof(T) == 4 ? 0x1p120 : 0x1p1000;
    V x = estimate.x, root = estimate.root, size = absolute(x), cube = root * root * root, excess = (size - cube) / cube;
    V result = select(size == 0, size, multiply_add(root * excess, BINOMIAL<T, 1>(excess), root));
    auto is_usual = ((size > opaque(1 / LARGEST)) | (size == 0)) & (size < opaque(LARGEST));
    return except(~is_usual, with_sign_of(x, result), [&](int lane) { return __builtin_cbrt(x[lane]); });
  }
};

struct Hypot : Operation<2, false> {
  template <class V> INLINE auto is_usual(V x, V y, V square) {
    constexpr Element<V> LARGEST = sizeof x[0] == 4 ? 0x1p100 : 0x1p960;
    return ((square > opaque(1 / LARGEST)) | ((x == 0) & (y == 0))) & (square < opaque(LARGEST));
  }

  template <class V> INLINE V apply(V x, V y) {
    V square = x * x + y * y;
    if constexpr (sizeof x[0] == 4) {
      V length = in_double([](Doubles x, Doubles y) { return square_root(x * x + y * y); }, x, y);
      return except(length != length, length, [&](int lane) { return __builtin_hypotf(x[lane], y[lane]); });
    } else return except(~is_usual(x, y, square), square_root(square), [&](int lane) { return __builtin_hypot(x[lane], y[lane]); });
  }
};
