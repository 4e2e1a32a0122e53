// The accumulator type that this compilation is for, and how elements are read into it.
#pragma once
#include "half.h"

// NARROW is the other element type that has a vector load.
#if defined(ACCUMULATE_F32)
typedef float Scalar;
#define NATIVE F32
#define NARROW F16
#define ACCUMULATOR in_f32
#elif defined(ACCUMULATE_F64)
typedef double Scalar;
#define NATIVE F64
#define NARROW F32
#define ACCUMULATOR in_f64
#else
typedef uint32_t Scalar;  // unsigned, so that overflow wraps
#define NATIVE I32
#define NARROW I16
#define ACCUMULATOR in_i32
#endif

typedef Scalar Vector __attribute__((vector_size(16), aligned(1), may_alias));
typedef Scalar Element __attribute__((aligned(1), may_alias));
enum { LANES = 16 / sizeof(Scalar) };

#define READ(type, at) ({ type value_; __builtin_memcpy(&value_, at, sizeof value_); value_; })

INLINE Vector splat(Scalar value) {
#if defined(ACCUMULATE_F64)
  return (Vector){value, value};
#else
  return (Vector){value, value, value, value};
#endif
}

INLINE Vector multiply_add(Vector x, Vector y, Vector sum) {
#if defined(__wasm_relaxed_simd__) && defined(ACCUMULATE_F32)
  return (Vector)wasm_f32x4_relaxed_madd((v128_t)x, (v128_t)y, (v128_t)sum);
#elif defined(__wasm_relaxed_simd__) && defined(ACCUMULATE_F64)
  return (Vector)wasm_f64x2_relaxed_madd((v128_t)x, (v128_t)y, (v128_t)sum);
#else
  return x * y + sum;
#endif
}

// Neighbours are added first: they hold the two halves of a complex term, which must commute.
INLINE Scalar sum_lanes(Vector v) {
#if defined(ACCUMULATE_F64)
  return v[0] + v[1];
#else
  return (v[0] + v[1]) + (v[2] + v[3]);
#endif
}

INLINE void transpose(Vector v[LANES]) {
#if defined(ACCUMULATE_F64)
  Vector first = __builtin_shufflevector(v[0], v[1], 0, 2);
  v[1] = __builtin_shufflevector(v[0], v[1], 1, 3);
  v[0] = first;
#else
  Vector low01 = __builtin_shufflevector(v[0], v[1], 0, 4, 1, 5);
  Vector low23 = __builtin_shufflevector(v[2], v[3], 0, 4, 1, 5);
  Vector high01 = __builtin_shufflevector(v[0], v[1], 2, 6, 3, 7);
  Vector high23 = __builtin_shufflevector(v[2], v[3], 2, 6, 3, 7);
  v[0] = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  v[1] = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  v[2] = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  v[3] = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
#endif
}

INLINE bool has_vector_load(Type type) { return type == NATIVE || type == NARROW; }

INLINE Vector load_vector(const char *at, Type type) {
  if (type == NATIVE) return *(const Vector *)at;
#if defined(ACCUMULATE_F32)
  return (Vector)widen_halves(wasm_u32x4_load16x4(at));
#elif defined(ACCUMULATE_F64)
  return (Vector)wasm_f64x2_promote_low_f32x4(wasm_v128_load64_zero(at));
#else
  return (Vector)wasm_i32x4_load16x4(at);
#endif
}

// Of a complex element this reads the component at `at`.
INLINE Scalar load_scalar(const char *at, Type type) {
  switch (type) {
    case BOOL: return *at != 0;
    case I8: return READ(int8_t, at);
    case U8: return READ(uint8_t, at);
    case I16: return READ(int16_t, at);
    case U16: return READ(uint16_t, at);
    case I32: return READ(int32_t, at);
#if !defined(ACCUMULATE_I32)
    case U32: return READ(uint32_t, at);
    case I64: return READ(int64_t, at);
    case U64: return READ(uint64_t, at);
    case F16: return widen_half(READ(uint16_t, at));
    case F32: case C64: return READ(float, at);
    case F64: case C128: return READ(double, at);
#endif
    default: __builtin_unreachable();
  }
}

// NumPy casts a real operand of a complex product, so its zero still meets the other's Inf.
INLINE Scalar load_imaginary(const char *at, Type type) {
  return is_complex(type) ? load_scalar(at + type_bytes(type) / 2, type) : 0;
}
