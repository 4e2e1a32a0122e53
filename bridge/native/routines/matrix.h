// A view of a matrix, through which each BLAS routine's many cases become one.
#pragma once
#include "numbers.h"

// Whether `gemm` has summed in another order than NumPy's BLAS, and, for an LU alone, whether it must not.
// Only a module that SKIPS_ZEROS has these, and what else linalg/sparse.cpp defines.
extern bool has_reordered, keeps_order;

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
  Matrix column(int col) const { return block(0, col, rows, 1); }
  Matrix moved_to(T *other) const { return {other, rows, cols, down, across, is_conjugate}; }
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
  if (is_zero(beta - T(1))) return;
  if (c.down != 1 && c.across == 1) c = c.transposed();
  for (int col = 0; col < c.cols; col++)
    if (is_zero(beta) && c.down == 1) __builtin_memset((void *)&c.at(0, col), 0, c.rows * sizeof(T));
    else if (c.down == 1) for (int row = 0; row < c.rows; row++) (&c.at(0, col))[row] = beta * (&c.at(0, col))[row];
    else for (int row = 0; row < c.rows; row++) c.at(row, col) = is_zero(beta) ? T(0) : beta * c.at(row, col);
}

// The count may stop once it exceeds the limit.
template <class T> int count_nonzeros(Matrix<T>, int limit);

// c += alpha·a·b, one term of b after another, which rounds as NumPy's BLAS does. `a` is not conjugate.
template <class T> void add_sparse_product(T alpha, Matrix<T> a, Matrix<T> b, Matrix<T> c);

// Does what `gemm` would, or returns false if there are too few zeros for that to pay.
template <class T> bool multiply_if_sparse(T alpha, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c, T *a2, T *b2);

// c = alpha·a·b + beta·c. With a second pair laid out as the first, alpha·(a·b + a2·b2) + beta·c.
template <class T>
void gemm(T alpha, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c, T *a2 = nullptr, T *b2 = nullptr) {
  if (c.rows <= 0 || c.cols <= 0) return;
  if (a.cols <= 0 || is_zero(alpha)) return scale(c, beta);
  if constexpr (SKIPS_ZEROS) {
    if (keeps_order) return scale(c, beta), add_sparse_product(alpha, a, b, c);
    if (multiply_if_sparse(alpha, a, b, beta, c, a2, b2)) return;
    has_reordered = true;
  }
  // The product kernels would apply any other beta one element at a time.
  if (!is_zero(beta)) scale(c, beta), beta = T(1);
  const int BYTES = sizeof(T);
  const Type TYPE = Lanes<T>::TYPE;
  Axis rows = {c.rows, {a.down * BYTES, 0, c.down * BYTES}};
  Axis cols = {c.cols, {0, b.across * BYTES, c.across * BYTES}};
  Axis depth[2] = {{2, {int32_t((char *)a2 - (char *)a.data), int32_t((char *)b2 - (char *)b.data), 0}},
                   {a.cols, {a.across * BYTES, b.down * BYTES, 0}}};
  Scaling scaling = {{real(alpha), imaginary(alpha)},
                     {real(beta), imaginary(beta)},
                     {IS_COMPLEX<T> && a.is_conjugate, IS_COMPLEX<T> && b.is_conjugate}};
  Product product = {{(char *)a.data, (char *)b.data, (char *)c.data},
                     {TYPE, TYPE, TYPE},
                     {nullptr, 0, 1},
                     {&rows, c.rows > 1, c.rows},
                     {&cols, c.cols > 1, c.cols},
                     a2 ? Group{depth, 2, 2 * a.cols} : Group{depth + 1, 1, a.cols},
                     &scaling};
  multiply_here(&product);
}

// b = t⁻¹·b for one column after another, while they come out mostly zero. Returns how many it did.
template <class T> int solve_while_sparse(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b);

// b = b·t⁻¹ if it `solves`, and else alpha·b·t. Returns false if the triangle has too few zeros.
template <class T> bool apply_triangle_if_sparse(bool solves, T alpha, Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b);
