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
template <class T> constexpr int LANES = 16 / sizeof(T);
typedef Vector<float> Floats;
typedef Vector<double> Doubles;
typedef Vector<int32_t> Ints;
typedef Vector<uint64_t> Bits;

template <class T> INLINE Vector<T> splat(T value) {
  if constexpr (LANES<T> == 2) return Vector<T>{value, value};
  else return Vector<T>{value, value, value, value};
}

template <class T> INLINE Vector<T> load(const char *at) { return (Vector<T>)wasm_v128_load(at); }

template <class T> INLINE Vector<T> gather(const char *at, Py_ssize_t step) {
  Vector<T> lanes = splat(*(const T *)at);
  UNROLL for (int lane = 1; lane < LANES<T>; lane++) lanes[lane] = *(const T *)(at + lane * step);
  return lanes;
}

template <class Mask> INLINE bool any(Mask mask) { return wasm_v128_any_true((v128_t)mask); }
template <class Mask> INLINE bool all(Mask mask) { return wasm_i32x4_all_true((v128_t)mask); }

template <class Mask, class V> INLINE V select(Mask mask, V chosen, V otherwise) {
  return (V)wasm_v128_bitselect((v128_t)chosen, (v128_t)otherwise, (v128_t)mask);
}

// One instruction each. `x` wins a tie, and where either is NaN.
INLINE Floats larger(Floats x, Floats y) { return (Floats)wasm_f32x4_pmax((v128_t)x, (v128_t)y); }
INLINE Floats smaller(Floats x, Floats y) { return (Floats)wasm_f32x4_pmin((v128_t)x, (v128_t)y); }
INLINE Doubles larger(Doubles x, Doubles y) { return (Doubles)wasm_f64x2_pmax((v128_t)x, (v128_t)y); }
INLINE Doubles smaller(Doubles x, Doubles y) { return (Doubles)wasm_f64x2_pmin((v128_t)x, (v128_t)y); }
INLINE Ints larger(Ints x, Ints y) { return __builtin_elementwise_max(x, y); }
INLINE Ints smaller(Ints x, Ints y) { return __builtin_elementwise_min(x, y); }

template <class V> INLINE V absolute(V x) { return __builtin_elementwise_abs(x); }
template <class V> INLINE V square_root(V x) { return __builtin_elementwise_sqrt(x); }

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

// `function` of doubles, on four floats.
template <class Function, class... V> INLINE Floats in_double(Function function, V... x) {
  v128_t low = wasm_f32x4_demote_f64x2_zero((v128_t)function(low_half(x)...));
  v128_t high = wasm_f32x4_demote_f64x2_zero((v128_t)function(high_half(x)...));
  return (Floats)wasm_i64x2_shuffle(low, high, 0, 2);
}
