// The operations whose results are exact or that IEEE 754 fixes, with NumPy's choices for NaN and ties.
#pragma once
#include "mapping.h"

typedef enum { PLAIN_VALUE, VALUE, TRUTH } Gives;

template <int INPUTS, Gives GIVES> struct Exact : Operation<INPUTS, true, GIVES == TRUTH> {
  static constexpr bool IS_PLAIN = GIVES == PLAIN_VALUE;
};

#define DEFINE_UNARY(Name, gives, result) \
  struct Name : Exact<1, gives> {         \
    template <class V> INLINE auto apply(V x) { return result; } \
  };
#define DEFINE_BINARY(Name, gives, result) \
  struct Name : Exact<2, gives> {          \
    template <class V> INLINE auto apply(V x, V y) { return result; } \
  };

DEFINE_UNARY(Negative, PLAIN_VALUE, -x)
DEFINE_UNARY(Absolute, PLAIN_VALUE, absolute(x))
DEFINE_UNARY(Square, PLAIN_VALUE, x * x)
DEFINE_UNARY(Reciprocal, VALUE, 1 / x)
DEFINE_UNARY(SquareRoot, VALUE, square_root(x))
DEFINE_UNARY(Floor, PLAIN_VALUE, __builtin_elementwise_floor(x))
DEFINE_UNARY(Ceil, PLAIN_VALUE, __builtin_elementwise_ceil(x))
DEFINE_UNARY(Trunc, PLAIN_VALUE, __builtin_elementwise_trunc(x))
DEFINE_UNARY(Rint, PLAIN_VALUE, __builtin_elementwise_rint(x))
DEFINE_UNARY(Invert, VALUE, ~x)
DEFINE_UNARY(IsNan, TRUTH, x != x)
DEFINE_UNARY(IsInf, TRUTH, (x - x != x - x) & (x == x))
DEFINE_UNARY(IsFinite, TRUTH, x - x == x - x)
DEFINE_UNARY(Not, TRUTH, x == 0)
DEFINE_BINARY(Add, PLAIN_VALUE, x + y)
DEFINE_BINARY(Subtract, PLAIN_VALUE, x - y)
DEFINE_BINARY(Multiply, PLAIN_VALUE, x * y)
DEFINE_BINARY(Divide, VALUE, x / y)
DEFINE_BINARY(Maximum, VALUE, select(y == y, larger(x, y), y))
DEFINE_BINARY(Minimum, VALUE, select(y == y, smaller(x, y), y))
DEFINE_BINARY(BitwiseAnd, VALUE, x & y)
DEFINE_BINARY(BitwiseOr, VALUE, x | y)
DEFINE_BINARY(BitwiseXor, VALUE, x ^ y)
DEFINE_BINARY(Less, TRUTH, x < y)
DEFINE_BINARY(LessEqual, TRUTH, x <= y)
DEFINE_BINARY(Greater, TRUTH, x > y)
DEFINE_BINARY(GreaterEqual, TRUTH, x >= y)
DEFINE_BINARY(Equal, TRUTH, x == y)
DEFINE_BINARY(NotEqual, TRUTH, x != y)
// Any byte but 0 is a true bool.
DEFINE_BINARY(And, TRUTH, (x != 0) & (y != 0))
DEFINE_BINARY(Or, TRUTH, (x | y) != 0)
DEFINE_BINARY(Xor, TRUTH, (x == 0) ^ (y == 0))
DEFINE_BINARY(Same, TRUTH, ~((x == 0) ^ (y == 0)))
