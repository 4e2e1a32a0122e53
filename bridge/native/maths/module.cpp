// The module of the elementwise kernels whose last bits may differ from NumPy's.
#include "complex.h"
#include "hyperbolic.h"
#include "inverse_trigonometric.h"
#include "power.h"

namespace {

// Newer releases take the root for one exponent of a half, which shows in the sign that −0 keeps.
template <class T> bool numpy_takes_the_root(const Hook *hook) {
  T x = -0.0, y = 0.5, result;
  char *data[] = {(char *)&x, (char *)&y, (char *)&result};
  Py_ssize_t size = 1, steps[] = {sizeof(T), 0, sizeof(T)};
  ((Loop *)hook->saved)(data, &size, steps, hook->extra);
  return __builtin_signbit(result);
}

template <class T> HOT Outcome power(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  if (!steps[1] && sizes[0]) {
    T y = *(T *)data[1];
    char *unary[] = {data[0], data[2]};
    Py_ssize_t unary_steps[] = {steps[0], steps[2]};
    LoopKernel *raise = y == 2 ? map<WholePower<2>, T> : y == 3 ? map<WholePower<3>, T> : y == 4 ? map<WholePower<4>, T>
                      : y == -1 ? map<Reciprocal, T> : y == 0.5f && numpy_takes_the_root<T>(hook) ? map<SquareRoot, T> : nullptr;
    if (raise && raise(hook, unary, sizes, unary_steps) != PASSED) return TAKEN;
    if (y == 0 || y == 1) return PASSED;
  }
  return map<Power, T>(hook, data, sizes, steps);
}

}  // namespace

#define EACH_UNARY(X)                                                                                                  \
  X(exp, Exp) X(exp2, Exp2) X(expm1, Expm1) X(log, Log<0>) X(log2, Log<2>) X(log10, Log<10>) X(log1p, Log1p)           \
  X(sin, Sine<false>) X(cos, Sine<true>) X(tan, Tan) X(arcsin, Arcsin) X(arccos, Arccos) X(arctan, Arctan)             \
  X(sinh, Hyperbolic<false>) X(cosh, Hyperbolic<true>) X(tanh, Tanh) X(arcsinh, Arcsinh) X(arccosh, Arccosh)           \
  X(arctanh, Arctanh) X(cbrt, Cbrt)
#define EACH_BINARY(X) X(arctan2, Arctan2) X(hypot, Hypot)

#define LISTED(name, Op) FOR_FLOATS(InlinedLoop, #name, map, Op),
static const Kernel kernels[] = {
    EACH_UNARY(LISTED) EACH_BINARY(LISTED) FOR_FLOATS(InlinedLoop, "power", power),
    FOR_COMPLEX(InlinedLoop, "absolute", map, ComplexAbsolute),
    FOR_COMPLEX(InlinedLoop, "exp", map, ComplexExp),
    FOR_COMPLEX(InlinedLoop, "sqrt", map, ComplexSquareRoot),
    {},
};
KERNEL_LISTS(kernels)
