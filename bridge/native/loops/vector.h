// 128-bit vectors of each element type, for code that is written once for all of them.
#pragma once
#include <wasm_simd128.h>

extern "C" {
#include "hooks/hooks.h"
}

template <class T> struct VectorOf {
  typedef T Type __attribute__((vector_size(16), aligned(1), may_alias));
};
template <class T> using Vector = typename VectorOf<T>::Type;
// One number, in a form that the operations on vectors take. It compiles to plain instructions.
template <class T> struct LoneOf {
  typedef T Type __attribute__((vector_size(sizeof(T)), aligned(1), may_alias));
};
template <class T> using Lone = typename LoneOf<T>::Type;
typedef Vector<float> Floats;
typedef Vector<double> Doubles;
typedef Vector<int32_t> Ints;
typedef Vector<uint64_t> Bits;
template <class V> using Element = __typeof__(V{}[0]);

// One number, or as many as a vector has lanes.
template <class R> struct Complex {
  R real, imag;

#define FRIEND friend inline __attribute__((always_inline))
  FRIEND Complex operator-(Complex x) { return {-x.real, -x.imag}; }
  FRIEND Complex operator+(Complex x, Complex y) { return {x.real + y.real, x.imag + y.imag}; }
  FRIEND Complex operator-(Complex x, Complex y) { return {x.real - y.real, x.imag - y.imag}; }
  FRIEND Complex operator*(Complex x, Complex y) { return {x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real}; }
};

template <class T> constexpr int LANES = 16 / sizeof(T);
template <class R> constexpr int LANES<Complex<R>> = LANES<R>;
template <class T> constexpr bool IS_COMPLEX = false;
template <class R> constexpr bool IS_COMPLEX<Complex<R>> = true;

template <class T> requires(!IS_COMPLEX<T>) INLINE Vector<T> splat(T value) {
  Vector<T> lanes = {};
  UNROLL for (int lane = 0; lane < LANES<T>; lane++) lanes[lane] = value;
  return lanes;
}

template <class R> INLINE Complex<Vector<R>> splat(Complex<R> value) { return {splat(value.real), splat(value.imag)}; }

template <class T> INLINE auto load(const char *at) {
  if constexpr (IS_COMPLEX<T>) {
    typedef Vector<decltype(T::real)> V;
    V low = (V)wasm_v128_load(at), high = (V)wasm_v128_load(at + 16);
    if constexpr (LANES<T> == 2) return Complex<V>{__builtin_shufflevector(low, high, 0, 2), __builtin_shufflevector(low, high, 1, 3)};
    else return Complex<V>{__builtin_shufflevector(low, high, 0, 2, 4, 6), __builtin_shufflevector(low, high, 1, 3, 5, 7)};
  } else return (Vector<T>)wasm_v128_load(at);
}

template <class T> INLINE auto gather(const char *at, Py_ssize_t step) {
  if constexpr (IS_COMPLEX<T>) {
    typedef decltype(T::real) R;
    return Complex<Vector<R>>{gather<R>(at, step), gather<R>(at + sizeof(R), step)};
  } else {
    Vector<T> lanes = splat(*(const T *)at);
    UNROLL for (int lane = 1; lane < LANES<T>; lane++) lanes[lane] = *(const T *)(at + lane * step);
    return lanes;
  }
}

template <class V> INLINE void store(char *at, V x) { wasm_v128_store(at, (v128_t)x); }

template <class V> INLINE void store(char *at, Complex<V> x) {
  if constexpr (sizeof x.real[0] == 8)
    store(at, __builtin_shufflevector(x.real, x.imag, 0, 2)), store(at + 16, __builtin_shufflevector(x.real, x.imag, 1, 3));
  else store(at, __builtin_shufflevector(x.real, x.imag, 0, 4, 1, 5)), store(at + 16, __builtin_shufflevector(x.real, x.imag, 2, 6, 3, 7));
}

template <class V> INLINE void store_lane(char *at, V x, int lane) { *(Element<V> *)at = x[lane]; }
template <class V> INLINE void store_lane(char *at, Complex<V> x, int lane) { *(Complex<Element<V>> *)at = {x.real[lane], x.imag[lane]}; }

// V8 builds a vector constant anew each time round a loop, but leaves a splat where it is put.
template <class T> INLINE Vector<T> opaque(T value) {
  __asm__("" : "+r"(value));
  return splat(value);
}

INLINE Doubles constant(double value) { return opaque(value); }
INLINE Floats single(float value) { return opaque(value); }
INLINE Bits constant_bits(uint64_t value) { return (Bits)opaque(__builtin_bit_cast(double, value)); }

template <class Mask> INLINE bool any(Mask mask) { return wasm_v128_any_true((v128_t)mask); }
template <class Mask> INLINE bool all(Mask mask) { return wasm_i32x4_all_true((v128_t)mask); }

template <class Mask, class V> INLINE V select(Mask mask, V chosen, V otherwise) {
  if constexpr (sizeof(V) < 16) return mask[0] ? chosen : otherwise;
  else return (V)wasm_v128_bitselect((v128_t)chosen, (v128_t)otherwise, (v128_t)mask);
}

// 0 where the mask is set.
template <class Mask, class V> INLINE V unless(Mask mask, V x) { return (V)wasm_v128_andnot((v128_t)x, (v128_t)mask); }

// One instruction each. `x` wins a tie, and where either is NaN.
INLINE Floats larger(Floats x, Floats y) { return (Floats)wasm_f32x4_pmax((v128_t)x, (v128_t)y); }
INLINE Floats smaller(Floats x, Floats y) { return (Floats)wasm_f32x4_pmin((v128_t)x, (v128_t)y); }
INLINE Doubles larger(Doubles x, Doubles y) { return (Doubles)wasm_f64x2_pmax((v128_t)x, (v128_t)y); }
INLINE Doubles smaller(Doubles x, Doubles y) { return (Doubles)wasm_f64x2_pmin((v128_t)x, (v128_t)y); }
template <class V> INLINE V larger(V x, V y) { return __builtin_elementwise_max(x, y); }
template <class V> INLINE V smaller(V x, V y) { return __builtin_elementwise_min(x, y); }

template <class V> INLINE V absolute(V x) { return __builtin_elementwise_abs(x); }
template <class V> INLINE V square_root(V x) { return __builtin_elementwise_sqrt(x); }

// For a result that is positive or already has this sign.
template <class V> INLINE V with_sign_of(V x, V result) { return (V)((v128_t)result | ((v128_t)x ^ (v128_t)absolute(x))); }

// The product of two such numbers is exact.
INLINE Doubles leading_half(Doubles x) { return (Doubles)((Bits)x & constant_bits(~0ull << 27)); }
INLINE Floats leading_half(Floats x) { return (Floats)((Ints)x & opaque(~0 << 12)); }

// Where `mask` is set, libm gives the result.
template <class Mask, class V, class Function> INLINE V except(Mask mask, V result, Function of_lane) {
  if (__builtin_expect(any(mask), 0))
    UNROLL for (int lane = 0; lane < int(16 / sizeof result[0]); lane++)
      if (mask[lane]) result[lane] = of_lane(lane);
  return result;
}

// Rounded once or twice, as the engine has it, so nothing may depend on which.
INLINE Doubles multiply_add(Doubles x, Doubles y, Doubles sum) {
#if defined(__wasm_relaxed_simd__)
  return (Doubles)wasm_f64x2_relaxed_madd((v128_t)x, (v128_t)y, (v128_t)sum);
#else
  return x * y + sum;
#endif
}

INLINE Floats multiply_add(Floats x, Floats y, Floats sum) {
#if defined(__wasm_relaxed_simd__)
  return (Floats)wasm_f32x4_relaxed_madd((v128_t)x, (v128_t)y, (v128_t)sum);
#else
  return x * y + sum;
#endif
}

INLINE Doubles low_half(Floats x) { return (Doubles)wasm_f64x2_promote_low_f32x4((v128_t)x); }
INLINE Doubles high_half(Floats x) { return low_half(__builtin_shufflevector(x, x, 2, 3, 2, 3)); }

INLINE Floats narrowed(Doubles low, Doubles high) {
  return (Floats)wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero((v128_t)low), wasm_f32x4_demote_f64x2_zero((v128_t)high), 0, 2);
}

// `function` of doubles, on either kind of vector.
template <class Function, class V, class... More> INLINE V in_double(Function function, V x, More... more) {
  if constexpr (sizeof x[0] == 8) return function(x, more...);
  else return narrowed(function(low_half(x), low_half(more)...), function(high_half(x), high_half(more)...));
}
