// The operations whose results are exact or that IEEE 754 fixes, with NumPy's choices for NaN and ties.
#pragma once
#include "mapping.h"

#define DEFINE_UNARY(Name, compares, result)     \
  struct Name : Operation<1, true, compares> { \
    template <class V> INLINE auto apply(V x) { return result; } \
  };
#define DEFINE_BINARY(Name, compares, result)    \
  struct Name : Operation<2, true, compares> { \
    template <class V> INLINE auto apply(V x, V y) { return result; } \
  };

DEFINE_UNARY(Negative, false, -x)
DEFINE_UNARY(Absolute, false, absolute(x))
DEFINE_UNARY(Square, false, x * x)
DEFINE_UNARY(Reciprocal, false, 1 / x)
DEFINE_UNARY(SquareRoot, false, square_root(x))
DEFINE_UNARY(Floor, false, __builtin_elementwise_floor(x))
DEFINE_UNARY(Ceil, false, __builtin_elementwise_ceil(x))
DEFINE_UNARY(Trunc, false, __builtin_elementwise_trunc(x))
DEFINE_UNARY(Rint, false, __builtin_elementwise_rint(x))
DEFINE_UNARY(Invert, false, ~x)
DEFINE_UNARY(IsNan, true, x != x)
DEFINE_UNARY(IsInf, true, (x - x != x - x) & (x == x))
DEFINE_UNARY(IsFinite, true, x - x == x - x)
DEFINE_UNARY(Not, true, x == 0)
DEFINE_BINARY(Add, false, x + y)
DEFINE_BINARY(Subtract, false, x - y)
DEFINE_BINARY(Multiply, false, x * y)
DEFINE_BINARY(Divide, false, x / y)
DEFINE_BINARY(Maximum, false, select(y == y, larger(x, y), y))
DEFINE_BINARY(Minimum, false, select(y == y, smaller(x, y), y))
DEFINE_BINARY(BitwiseAnd, false, x & y)
DEFINE_BINARY(BitwiseOr, false, x | y)
DEFINE_BINARY(BitwiseXor, false, x ^ y)
DEFINE_BINARY(Less, true, x < y)
DEFINE_BINARY(LessEqual, true, x <= y)
DEFINE_BINARY(Greater, true, x > y)
DEFINE_BINARY(GreaterEqual, true, x >= y)
DEFINE_BINARY(Equal, true, x == y)
DEFINE_BINARY(NotEqual, true, x != y)
// Any byte but 0 is a true bool.
DEFINE_BINARY(And, true, (x != 0) & (y != 0))
DEFINE_BINARY(Or, true, (x | y) != 0)
DEFINE_BINARY(Xor, true, (x == 0) ^ (y == 0))
DEFINE_BINARY(Same, true, ~((x == 0) ^ (y == 0)))
