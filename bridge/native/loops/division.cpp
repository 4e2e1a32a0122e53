// `//` and `%`, with NumPy's bits. It keeps the divisions of integers that it may warn of.
#include "exact.h"
#include "wide_product.h"

namespace {

template <class U> INLINE U high_half_of(U x, U y) { return sizeof(U) == 8 ? high_product(x, y) : uint64_t(x) * y >> 8 * sizeof(U) % 64; }

// Division by a number from 2 up, as a multiplication (Granlund and Montgomery, 1994).
template <class T> struct Divisor {
  typedef __make_unsigned(T) U;
  U value, factor = 0;
  int shift;

  explicit Divisor(U value) : value(value), shift(63 - __builtin_clzll(value - 1)) {
    // Long division of 2ᵇⁱᵗˢ·(2ˢʰⁱᶠᵗ⁺¹ − value).
    U rest = (U(2) << shift) - value;
    for (size_t bit = 0; bit < 8 * sizeof(U); bit++) {
      bool fits = rest >= value - rest;
      factor = 2 * factor + fits, rest = 2 * rest - (fits ? value : 0);
    }
    factor++;
  }

  // For negative x, floor(x/d) is ~(~x/d).
  __attribute__((always_inline)) U quotient(T x) const {
    U sign = T(-1) < 0 ? x >> (8 * sizeof(T) - 1) : 0, size = x ^ sign, high = high_half_of(size, factor);
    return U(U(high + (U(size - high) >> 1)) >> shift) ^ sign;
  }
};

template <bool IS_REMAINDER, class T> HOT void divide_run(const T *x, Divisor<T> divisor, T *results, Py_ssize_t count) {
  // The output is the input, lags behind it or lies apart. Two lanes of 64 bits multiply slowly.
  _Pragma("clang loop vectorize(assume_safety) vectorize_width(sizeof(T) < 8 ? 16 / sizeof(T) : 1)")
  for (Py_ssize_t i = 0; i < count; i++) results[i] = IS_REMAINDER ? x[i] - divisor.quotient(x[i]) * 1u * divisor.value : divisor.quotient(x[i]);
}

template <bool IS_REMAINDER, class T> Outcome by_number(const Hook *, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  if (sizes[0] < 128 || steps[0] != sizeof(T) || steps[1] || steps[2] != sizeof(T) || *(T *)data[1] < 2) return PASSED;
  if (data[0] == data[2] - sizeof(T)) return PASSED;
  Divisor<T> divisor(*(T *)data[1]);
  for (Py_ssize_t done = 0; done < sizes[0]; done += 4096)
    divide_run<IS_REMAINDER>((const T *)data[0] + done, divisor, (T *)data[2] + done, min(sizes[0] - done, 4096));
  return TAKEN;
}

// fmod of positive numbers, or NaN if the quotient is too long to multiply exactly.
INLINE Doubles short_fmod(Doubles x, Doubles y) {
  Doubles whole = __builtin_elementwise_trunc(x / y), high = leading_half(y);
  Doubles rest = x - whole * high - whole * (y - high);
  return select(whole < constant(0x1p24), select(rest < 0, rest + y, rest), constant(__builtin_nan("")));
}

struct Fmod : Operation<2, false> {
  template <class V> INLINE V apply(V x, V y) {
    V rest = in_double(short_fmod, absolute(x), absolute(y));
    return except(~(rest >= 0), with_sign_of(x, rest), [&](int lane) { return __builtin_fmod(x[lane], y[lane]); });
  }
};

template <class V> INLINE auto lies_across(V rest, V y) { return (rest != 0) & ((rest < 0) ^ (y < 0)); }

struct Remainder : Operation<2, false> {
  template <class V> INLINE V apply(V x, V y) {
    V rest = Fmod::apply(x, y);
    return select(rest == 0, with_sign_of(y, V{}), select(lies_across(rest, y), rest + y, rest));
  }
};

struct FloorDivide : Operation<2, false> {
  template <class V> INLINE V apply(V x, V y) {
    V rest = Fmod::apply(x, y), nearly = (x - rest) / y, plain = x / y;
    nearly = select(lies_across(rest, y), nearly - 1, nearly);
    V whole = __builtin_elementwise_floor(nearly);
    whole = select(nearly - whole > 0.5f, whole + 1, whole);
    return select(y == 0, plain, select(nearly == 0, with_sign_of(plain, V{}), whole));
  }
};

// NumPy takes the calls with a divisor of 0, since some releases warn of that.
template <class Op, class T> Outcome by_any(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return sizes[0] < 4 || (!steps[1] && !*(T *)data[1]) ? PASSED : map<Op, T>(hook, data, sizes, steps);
}

}  // namespace

extern const Kernel division_kernels[] = {
    FOR_INTEGERS(InlinedLoop, "floor_divide", by_number, false),
    FOR_INTEGERS(InlinedLoop, "remainder", by_number, true),
    FOR_FLOATS(InlinedLoop, "floor_divide", by_any, FloorDivide),
    FOR_FLOATS(InlinedLoop, "remainder", by_any, Remainder),
    FOR_FLOATS(InlinedLoop, "fmod", by_any, Fmod),
    {},
};
