// BLAS's four kinds of number, and as many of each as a SIMD register holds.
#pragma once
#include "blas/product.h"

typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));
typedef int64_t Bits __attribute__((vector_size(16)));

struct Complex {
  Pair parts;
  Complex(double real = 0, double imaginary = 0) : parts{real, imaginary} {}
  Complex(Pair both) : parts(both) {}
};

struct Complex64 {
  float parts[2];
  Complex64(float real = 0, float imaginary = 0) : parts{real, imaginary} {}
};

struct TwoComplex64 {
  Quad parts = {};
};

// Each real part changes places with its imaginary one.
INLINE Pair exchanged(Pair x) { return Pair{x[1], x[0]}; }
INLINE Quad exchanged(Quad x) { return Quad{x[1], x[0], x[3], x[2]}; }

INLINE Complex operator+(Complex x, Complex y) { return x.parts + y.parts; }
INLINE Complex operator-(Complex x, Complex y) { return x.parts - y.parts; }
INLINE Complex operator*(Complex x, Complex y) {
  return x.parts[0] * y.parts + Pair{-x.parts[1], x.parts[1]} * exchanged(y.parts);
}
INLINE Complex64 operator+(Complex64 x, Complex64 y) { return {x.parts[0] + y.parts[0], x.parts[1] + y.parts[1]}; }
INLINE Complex64 operator-(Complex64 x, Complex64 y) { return {x.parts[0] - y.parts[0], x.parts[1] - y.parts[1]}; }
INLINE Complex64 operator*(Complex64 x, Complex64 y) {
  return {x.parts[0] * y.parts[0] - x.parts[1] * y.parts[1], x.parts[0] * y.parts[1] + x.parts[1] * y.parts[0]};
}
INLINE TwoComplex64 operator+(TwoComplex64 x, TwoComplex64 y) { return {x.parts + y.parts}; }
INLINE TwoComplex64 operator-(TwoComplex64 x, TwoComplex64 y) { return {x.parts - y.parts}; }
INLINE TwoComplex64 operator*(TwoComplex64 x, TwoComplex64 y) {
  Quad a = x.parts, b = y.parts;
  return {Quad{a[0], a[0], a[2], a[2]} * b + __builtin_shufflevector(-a, a, 1, 5, 3, 7) * exchanged(b)};
}
INLINE TwoComplex64 operator*(Complex64 x, TwoComplex64 y) { return TwoComplex64{{x.parts[0], x.parts[1], x.parts[0], x.parts[1]}} * y; }

template <class T> struct Lanes;
template <> struct Lanes<float> {
  enum { COUNT = 4 };
  static constexpr Type TYPE = F32;
  typedef float Part;
  typedef Quad Register;
  static float sum(Quad x) { return (x[0] + x[1]) + (x[2] + x[3]); }
};
template <> struct Lanes<double> {
  enum { COUNT = 2 };
  static constexpr Type TYPE = F64;
  typedef double Part;
  typedef Pair Register;
  static double sum(Pair x) { return x[0] + x[1]; }
};
template <> struct Lanes<Complex64> {
  enum { COUNT = 2 };
  static constexpr Type TYPE = C64;
  typedef float Part;
  typedef TwoComplex64 Register;
  static Complex64 sum(TwoComplex64 x) { return {x.parts[0] + x.parts[2], x.parts[1] + x.parts[3]}; }
};
template <> struct Lanes<Complex> {
  enum { COUNT = 1 };
  static constexpr Type TYPE = C128;
  typedef double Part;
  typedef Complex Register;
  static Complex sum(Complex x) { return x; }
};
template <class T> using Part = typename Lanes<T>::Part;
template <class T> constexpr bool IS_COMPLEX = sizeof(T) > sizeof(Part<T>);

template <class T> INLINE Part<T> real(T x) {
  if constexpr (IS_COMPLEX<T>) return x.parts[0];
  else return x;
}
template <class T> INLINE Part<T> imaginary(T x) {
  if constexpr (IS_COMPLEX<T>) return x.parts[1];
  else return 0;
}
template <class T> INLINE T conjugate(T x) { return x; }
INLINE Complex conjugate(Complex x) { return x.parts * Pair{1, -1}; }
INLINE Complex64 conjugate(Complex64 x) { return {x.parts[0], -x.parts[1]}; }
INLINE TwoComplex64 conjugate(TwoComplex64 x) { return {x.parts * Quad{1, -1, 1, -1}}; }
template <class T> INLINE bool is_zero(T x) { return real(x) == 0 && imaginary(x) == 0; }
template <class T> INLINE Part<T> magnitude(T x) {
  if constexpr (IS_COMPLEX<T>) return magnitude(real(x)) + magnitude(imaginary(x));
  else return __builtin_elementwise_abs(x);
}

template <class T> INLINE T reciprocal(T x) { return 1 / x; }
INLINE Complex reciprocal(Complex x) {
  double size = magnitude(x);
  Pair unit = conjugate(x).parts / size;
  return unit / (unit[0] * unit[0] + unit[1] * unit[1]) / size;
}
INLINE Complex64 reciprocal(Complex64 x) {
  double along = real(x), across = imaginary(x), square = along * along + across * across;
  return {float(along / square), float(-across / square)};
}

INLINE Pair load_two(const double *x, int step) { return Pair{x[0], x[step]}; }
INLINE Pair load_two(const Complex *x, int step) { return x->parts; }

// A pivot under this share of the terms that made it may be nothing but rounding error.
// In float32 the bound for the worst case would doubt sound matrices.
template <class T> INLINE double noise_for(int side) { return sizeof(Part<T>) == 8 ? 64.0 * side * __DBL_EPSILON__ : 256 * __FLT_EPSILON__; }
