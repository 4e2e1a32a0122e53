// The operations whose results IEEE 754 fixes, with NumPy's choices for NaN and for ties.
#pragma once
#include "mapping.h"

#define DEFINE_UNARY(Name, result) \
  struct Name : Operation<1> {     \
    template <class V> INLINE V apply(V x) { return result; } \
  };
#define DEFINE_BINARY(Name, compares, result)    \
  struct Name : Operation<2, true, compares> { \
    template <class V> INLINE auto apply(V x, V y) { return result; } \
  };

DEFINE_UNARY(Negative, -x)
DEFINE_UNARY(Absolute, absolute(x))
DEFINE_UNARY(Square, x * x)
DEFINE_UNARY(Reciprocal, 1 / x)
DEFINE_UNARY(SquareRoot, square_root(x))
DEFINE_BINARY(Add, false, x + y)
DEFINE_BINARY(Subtract, false, x - y)
DEFINE_BINARY(Multiply, false, x * y)
DEFINE_BINARY(Divide, false, x / y)
DEFINE_BINARY(Maximum, false, select(y == y, larger(x, y), y))
DEFINE_BINARY(Minimum, false, select(y == y, smaller(x, y), y))
DEFINE_BINARY(Less, true, x < y)
DEFINE_BINARY(LessEqual, true, x <= y)
DEFINE_BINARY(Greater, true, x > y)
DEFINE_BINARY(GreaterEqual, true, x >= y)
DEFINE_BINARY(Equal, true, x == y)
DEFINE_BINARY(NotEqual, true, x != y)
