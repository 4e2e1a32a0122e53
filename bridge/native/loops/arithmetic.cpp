// The elementwise kernels that give NumPy's bits. Those that also reduce are in reductions.cpp.
#include "exact.h"

namespace {

// NumPy has two forms, which differ in the sign of a zero that ties with a bound.
struct ClipToNumbers : Operation<3> {
  template <class V> INLINE V apply(V x, V low, V high) { return smaller(larger(x, low), high); }
};

struct ClipToArrays : Operation<3> {
  template <class V> INLINE V apply(V x, V low, V high) { return Minimum::apply(high, Maximum::apply(low, x)); }
};

template <class T> Outcome clip(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  if constexpr (__is_floating_point(T)) {
    if (steps[1] || steps[2]) return map<ClipToArrays, T>(hook, data, sizes, steps);
    if (!sizes[0] || __builtin_isunordered(*(T *)data[1], *(T *)data[2])) return PASSED;
  }
  return map<ClipToNumbers, T>(hook, data, sizes, steps);
}

// WebAssembly shifts all lanes by one count.
DEFINE_BINARY(LeftShift, VALUE, x << y[0])
DEFINE_BINARY(RightShift, VALUE, x >> y[0])

template <class Op, class T> Outcome shift(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return !steps[1] && sizes[0] && uint64_t(*(T *)data[1]) < 8 * sizeof(T) ? map<Op, T>(hook, data, sizes, steps) : PASSED;
}

DEFINE_UNARY(Conjugate, VALUE, (V{x.real, -x.imag}))

// Smith's method, step for step as NumPy has it.
struct ComplexDivide : Operation<2> {
  template <class V> INLINE Complex<V> apply(Complex<V> x, Complex<V> y) {
    auto is_flat = absolute(y.real) >= absolute(y.imag);
    V large = select(is_flat, y.real, y.imag), small = select(is_flat, y.imag, y.real);
    V ratio = small / large, scale = 1 / (large + small * ratio), real = x.real * ratio, imag = x.imag * ratio;
    Complex<V> result = {select(is_flat, x.real + imag, real + x.imag) * scale, select(is_flat, x.imag - real, imag - x.real) * scale};
    auto is_zero = is_flat & (large == 0);
    if (__builtin_expect(!any(is_zero), 1)) return result;
    return {select(is_zero, x.real / V{}, result.real), select(is_zero, x.imag / V{}, result.imag)};
  }
};

}  // namespace

#define COMPARISON(name, Op) FOR_REALS(InlinedLoop, name, map, Op)
#define OF_FLOATS(name, Op) FOR_FLOATS(InlinedLoop, name, map, Op)

extern const Kernel arithmetic_kernels[] = {
    FOR_REALS(InlinedLoop, "negative", map, Negative),
    FOR_REALS(InlinedLoop, "square", map, Square),
    FOR_REALS(InlinedLoop, "subtract", map, Subtract),
    FOR_REALS(InlinedLoop, "multiply", map, Multiply),
    FOR_REALS(InlinedLoop, "clip", clip),
    FOR_SIGNED(InlinedLoop, "absolute", map, Absolute),
    OF_FLOATS("absolute", Absolute),
    OF_FLOATS("reciprocal", Reciprocal),
    OF_FLOATS("sqrt", SquareRoot),
    OF_FLOATS("divide", Divide),
    OF_FLOATS("floor", Floor),
    OF_FLOATS("ceil", Ceil),
    OF_FLOATS("trunc", Trunc),
    OF_FLOATS("rint", Rint),
    OF_FLOATS("isnan", IsNan),
    OF_FLOATS("isinf", IsInf),
    OF_FLOATS("isfinite", IsFinite),
    COMPARISON("less", Less),
    COMPARISON("less_equal", LessEqual),
    COMPARISON("greater", Greater),
    COMPARISON("greater_equal", GreaterEqual),
    COMPARISON("equal", Equal),
    COMPARISON("not_equal", NotEqual),
    FOR_INTEGERS(InlinedLoop, "invert", map, Invert),
    FOR_INTEGERS(InlinedLoop, "bitwise_and", map, BitwiseAnd),
    FOR_INTEGERS(InlinedLoop, "bitwise_or", map, BitwiseOr),
    FOR_INTEGERS(InlinedLoop, "bitwise_xor", map, BitwiseXor),
    FOR_INTEGERS(InlinedLoop, "left_shift", shift, LeftShift),
    FOR_INTEGERS(InlinedLoop, "right_shift", shift, RightShift),
    FOR_INTEGERS(InlinedLoop, "logical_not", map, Not),
    FOR_BOOL(InlinedLoop, "logical_not", map, Not),
    FOR_BOOL(InlinedLoop, "invert", map, Not),
    FOR_BOOL(InlinedLoop, "logical_xor", map, Xor),
    FOR_BOOL(InlinedLoop, "bitwise_xor", map, Xor),
    FOR_BOOL(InlinedLoop, "not_equal", map, Xor),
    FOR_BOOL(InlinedLoop, "equal", map, Same),
    FOR_COMPLEX(InlinedLoop, "negative", map, Negative),
    FOR_COMPLEX(InlinedLoop, "conjugate", map, Conjugate),
    FOR_COMPLEX(InlinedLoop, "square", map, Square),
    FOR_COMPLEX(InlinedLoop, "add", map, Add),
    FOR_COMPLEX(InlinedLoop, "subtract", map, Subtract),
    FOR_COMPLEX(InlinedLoop, "multiply", map, Multiply),
    FOR_COMPLEX(InlinedLoop, "divide", map, ComplexDivide),
    {},
};
