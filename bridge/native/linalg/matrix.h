// A view of a matrix, through which each BLAS routine's many cases become one.
#pragma once
#include "entry.h"

extern const Blas *blas;

typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));

struct Complex {
  Pair parts;
  Complex(double real = 0, double imaginary = 0) : parts{real, imaginary} {}
  Complex(Pair both) : parts(both) {}
};

INLINE Complex operator+(Complex x, Complex y) { return x.parts + y.parts; }
INLINE Complex operator-(Complex x, Complex y) { return x.parts - y.parts; }
INLINE Complex operator*(Complex x, Complex y) {
  return x.parts[0] * y.parts + Pair{-x.parts[1], x.parts[1]} * Pair{y.parts[1], y.parts[0]};
}
INLINE double real(double x) { return x; }
INLINE double real(Complex x) { return x.parts[0]; }
INLINE double imaginary(double x) { return 0; }
INLINE double imaginary(Complex x) { return x.parts[1]; }
INLINE double conjugate(double x) { return x; }
INLINE Complex conjugate(Complex x) { return x.parts * Pair{1, -1}; }
template <class T> INLINE bool is_zero(T x) { return real(x) == 0 && imaginary(x) == 0; }
template <class T> INLINE double magnitude(T x) { return __builtin_fabs(real(x)) + __builtin_fabs(imaginary(x)); }

INLINE bool is_letter(const char *option, char capital) { return (*option & ~0x20) == capital; }

template <class T> struct Matrix {
  T *data;
  int rows, cols;
  int down, across;  // in elements
  bool is_conjugate = false;

  T &at(int row, int col) const { return data[row * down + col * across]; }
  T value(int row, int col) const { return is_conjugate ? conjugate(at(row, col)) : at(row, col); }
  Matrix block(int row, int col, int height, int width) const {
    return {&at(row, col), height, width, down, across, is_conjugate};
  }
  Matrix rows_from(int row, int height) const { return block(row, 0, height, cols); }
  Matrix transposed() const { return {data, cols, rows, across, down, is_conjugate}; }
  Matrix adjoint() const { return {data, cols, rows, across, down, !is_conjugate}; }
};

// What BLAS calls op(A), which has this shape. `operation` is "N", "T" or "C".
template <class T> INLINE Matrix<T> operand(T *data, int pitch, int rows, int cols, const char *operation = "N") {
  if (is_letter(operation, 'N')) return {data, rows, cols, 1, pitch};
  return {data, rows, cols, pitch, 1, is_letter(operation, 'C')};
}

// As a column. With a negative step, BLAS starts from the far end.
template <class T> INLINE Matrix<T> vector(T *data, int count, int step) {
  return {step < 0 ? data - (count - 1) * step : data, count, 1, step, 0};
}

template <class T> void scale(Matrix<T> c, T beta) {
  for (int col = 0; col < c.cols; col++)
    for (int row = 0; row < c.rows; row++) c.at(row, col) = is_zero(beta) ? T(0) : beta * c.at(row, col);
}

// c = alpha·a·b + beta·c. With a second pair laid out as the first, alpha·(a·b + a2·b2) + beta·c.
template <class T>
void gemm(T alpha, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c, const T *a2 = nullptr, const T *b2 = nullptr) {
  if (c.rows <= 0 || c.cols <= 0) return;
  if (a.cols <= 0 || is_zero(alpha)) return scale(c, beta);
  const int BYTES = sizeof(T);
  const Type TYPE = BYTES == 8 ? F64 : C128;
  Axis rows = {c.rows, {a.down * BYTES, 0, c.down * BYTES}};
  Axis cols = {c.cols, {0, b.across * BYTES, c.across * BYTES}};
  Axis depth[2] = {{2, {int32_t((char *)a2 - (char *)a.data), int32_t((char *)b2 - (char *)b.data), 0}},
                   {a.cols, {a.across * BYTES, b.down * BYTES, 0}}};
  Scaling scaling = {{real(alpha), imaginary(alpha)},
                     {real(beta), imaginary(beta)},
                     {TYPE == C128 && a.is_conjugate, TYPE == C128 && b.is_conjugate}};
  Product product = {{(char *)a.data, (char *)b.data, (char *)c.data},
                     {TYPE, TYPE, TYPE},
                     {nullptr, 0, 1},
                     {&rows, c.rows > 1, c.rows},
                     {&cols, c.cols > 1, c.cols},
                     a2 ? Group{depth, 2, 2 * a.cols} : Group{depth + 1, 1, a.cols},
                     &scaling};
  blas->multiply(&product, *blas->workspace);
}

// b = t⁻¹·b, for a triangular t.
template <class T> void solve_triangular(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b);
