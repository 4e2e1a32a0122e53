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
  if (steps[1] || steps[2]) return map<ClipToArrays, T>(hook, data, sizes, steps);
  if (!sizes[0] || __builtin_isunordered(*(T *)data[1], *(T *)data[2])) return PASSED;
  return map<ClipToNumbers, T>(hook, data, sizes, steps);
}

}  // namespace

const Kernel arithmetic_kernels[] = {
    FOR_FLOATS("negative", map, Negative),
    FOR_FLOATS("absolute", map, Absolute),
    FOR_FLOATS("square", map, Square),
    FOR_FLOATS("reciprocal", map, Reciprocal),
    FOR_FLOATS("sqrt", map, SquareRoot),
    FOR_FLOATS("subtract", map, Subtract),
    FOR_FLOATS("multiply", map, Multiply),
    FOR_FLOATS("divide", map, Divide),
    FOR_FLOATS("less", map, Less),
    FOR_FLOATS("less_equal", map, LessEqual),
    FOR_FLOATS("greater", map, Greater),
    FOR_FLOATS("greater_equal", map, GreaterEqual),
    FOR_FLOATS("equal", map, Equal),
    FOR_FLOATS("not_equal", map, NotEqual),
    FOR_FLOATS("clip", clip),
    {},
};
