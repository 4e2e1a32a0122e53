// The elementwise kernels whose last bits may differ from NumPy's.
#include "exact.h"
#include "exponential.h"
#include "logarithm.h"
#include "trigonometric.h"

namespace {

template <int EXPONENT> struct WholePower : Operation<1> {
  template <class V> INLINE V in_float64(V x) { return EXPONENT == 3 ? x * x * x : (x * x) * (x * x); }
  INLINE Doubles apply(Doubles x) { return in_float64(x); }
  INLINE Floats apply(Floats x) { return in_double(in_float64<Doubles>, x); }
};

// These exponents have loops of their own, ours or NumPy's, whose results an array of them must match.
template <class V> INLINE auto is_simple(V y) { return (y == 2) | (y == 3) | (y == 4) | (y == -1) | (y == 0.5f); }

template <class T> INLINE T one_power(T x, T y) {
  if (is_simple(y)) {
    if (y == 2) return x * x;
    if (y == 3) return WholePower<3>::in_float64<double>(x);
    if (y == 4) return WholePower<4>::in_float64<double>(x);
    if (y == -1) return 1 / x;
    if (x > 0) return square_root(x);
  }
  if constexpr (sizeof(T) == 4) return __builtin_powf(x, y);
  else return __builtin_pow(x, y);
}

// In float64, so that a result that can be exact is.
INLINE Floats power_of_positive(SingleDecomposed x, Floats y) {
  auto raise = [](Doubles exponent, Doubles excess, Doubles y) {
    auto [scale, growth] = short_power_of_two<7>(y * Decomposed{exponent, excess}.short_log<6, 2>());
    return multiply_add(scale, growth, scale);
  };
  return in_double(raise, x.exponent, x.excess, y);
}

HOT Floats unusual_power(Floats x, Floats y) {
  Floats result = power_of_positive(SingleDecomposed::of(absolute(x)), y);
  auto is_whole = y == __builtin_elementwise_trunc(y), is_even = y / 2 == __builtin_elementwise_trunc(y / 2);
  result = select(x == 0, select(y > 0, Floats{}, splat(__builtin_inff())), result);
  result = select(is_whole & ~is_even, with_sign_of(x, result), result);
  result = select(~is_whole & (x < 0), splat(__builtin_nanf("")), result);
  auto is_finite = (absolute(x) < __builtin_inff()) & (absolute(y) < __builtin_inff());
  return except(~is_finite | (y == 0) | is_simple(y), result, [&](int lane) { return one_power(x[lane], y[lane]); });
}

struct Power : Operation<2, false> {
  INLINE Floats apply(Floats x, Floats y) {
    // Each simple exponent has two binary digits at most.
    bool is_usual = all(is_positive_normal(x) & is_positive_normal(absolute(y)) & ((Ints)y << 10 != opaque(0)));
    return is_usual ? power_of_positive(SingleDecomposed::of_normal(x), y) : unusual_power(x, y);
  }
};

// Without a fused multiply-add, two lanes of float64 cannot beat libm's tables.
HOT void each_power(char *const *data, const Py_ssize_t *steps, Py_ssize_t first, Py_ssize_t end) {
  for (Py_ssize_t i = first; i < end; i++)
    *(double *)(data[2] + i * steps[2]) = one_power(*(double *)(data[0] + i * steps[0]), *(double *)(data[1] + i * steps[1]));
}

// Newer releases take the root for one exponent of a half, which shows in the sign that −0 keeps.
template <class T> bool numpy_takes_the_root(const Hook *hook) {
  T x = -0.0, y = 0.5, result;
  char *data[] = {(char *)&x, (char *)&y, (char *)&result};
  Py_ssize_t size = 1, steps[] = {sizeof(T), 0, sizeof(T)};
  ((Loop *)hook->saved)(data, &size, steps, nullptr);
  return __builtin_signbit(result);
}

template <class T> Outcome power(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  if (!steps[1] && sizes[0]) {
    T y = *(T *)data[1];
    char *unary[] = {data[0], data[2]};
    Py_ssize_t unary_steps[] = {steps[0], steps[2]};
    auto raise = y == 2 ? map<Square, T> : y == 3 ? map<WholePower<3>, T> : y == 4 ? map<WholePower<4>, T>
               : y == -1 ? map<Reciprocal, T> : nullptr;
    if (raise) return raise(hook, unary, sizes, unary_steps);
    if (y == 0.5f ? numpy_takes_the_root<T>(hook) : sizeof(T) == 8 || y == 0 || y == 1) return PASSED;
  }
  if constexpr (sizeof(T) == 4) return map<Power, T>(hook, data, sizes, steps);
  for (Py_ssize_t done = 0; done < sizes[0]; done += 1024) each_power(data, steps, done, min(done + 1024, sizes[0]));
  return TAKEN;
}

}  // namespace

const Kernel transcendental_kernels[] = {
    FOR_FLOATS("exp", map, Exp),
    FOR_FLOATS("exp2", map, Exp2),
    FOR_FLOATS("expm1", map, Expm1),
    FOR_FLOATS("tanh", map, Tanh),
    FOR_FLOATS("log", map, Log<0>),
    FOR_FLOATS("log2", map, Log<2>),
    FOR_FLOATS("log10", map, Log<10>),
    FOR_FLOATS("log1p", map, Log1p),
    FOR_FLOATS("sin", map, Sine<false>),
    FOR_FLOATS("cos", map, Sine<true>),
    FOR_FLOATS("power", power),
    {},
};
