// BLAS's work on dense vectors, and on a matrix with them.
#pragma once
#include "matrix.h"

template <class T> INLINE void add_multiple(T *y, T factor, const T *x, int count) {
  typedef typename Lanes<T>::Register Register;
  enum { STEP = 4 * Lanes<T>::COUNT };
  int i = 0;
  for (; i + STEP <= count; i += STEP)
    UNROLL for (int v = 0; v < 4; v++) {
      Register &target = ((Register *)(y + i))[v];
      target = target + factor * ((const Register *)(x + i))[v];
    }
  _Pragma("clang loop unroll(disable)") for (; i + Lanes<T>::COUNT <= count; i += Lanes<T>::COUNT)
    *(Register *)(y + i) = *(Register *)(y + i) + factor * *(const Register *)(x + i);
  _Pragma("clang loop vectorize(disable) unroll(disable)") for (; i < count; i++) y[i] = y[i] + factor * x[i];
}

// For a few dense columns of a, reading each once: y += a·factors, and sums += aᴴ·x.
template <class T, int COLS> HOT void both_ways(Matrix<T> a, const T *factors, const T *x, T *y, T *sums) {
  typedef typename Lanes<T>::Register Register;
  Register totals[COLS] = {};
  T factor[COLS];
  const T *column[COLS];
  UNROLL for (int col = 0; col < COLS; col++) factor[col] = factors[col], column[col] = &a.at(0, col);
  int row = 0;
  for (; row + Lanes<T>::COUNT <= a.rows; row += Lanes<T>::COUNT) {
    Register along = *(const Register *)(x + row), added = *(Register *)(y + row);
    UNROLL for (int col = 0; col < COLS; col++) {
      Register element = *(const Register *)(column[col] + row);
      added = added + factor[col] * element;
      totals[col] = totals[col] + conjugate(element) * along;
    }
    *(Register *)(y + row) = added;
  }
  UNROLL for (int col = 0; col < COLS; col++) {
    sums[col] = sums[col] + Lanes<T>::sum(totals[col]);
    _Pragma("clang loop vectorize(disable) unroll(disable)") for (int last = row; last < a.rows; last++) {
      y[last] = y[last] + factor[col] * column[col][last];
      sums[col] = sums[col] + conjugate(column[col][last]) * x[last];
    }
  }
}

template <class T, int COLS> INLINE void add_columns(Matrix<T> a, bool is_lower, int first, T alpha, const T *x, T *y) {
  T factors[COLS], sums[COLS] = {};
  for (int i = 0; i < COLS; i++) factors[i] = alpha * x[first + i];
  int top = is_lower ? first + COLS : 0, height = is_lower ? a.rows - top : first;
  both_ways<T, COLS>(a.block(top, first, height, COLS), factors, x + top, y + top, sums);
  for (int i = first; i < first + COLS; i++) {
    T sum = sums[i - first];
    for (int j = first; j < first + COLS; j++)
      sum = sum + (i == j ? T(real(a.at(i, i))) : (i > j) == is_lower ? a.at(i, j) : conjugate(a.at(j, i))) * x[j];
    y[i] = y[i] + alpha * sum;
  }
}

// y += alpha·a·x, from one triangle of a Hermitian matrix.
template <class T> void add_hermitian_product(T alpha, Matrix<T> a, bool is_lower, const T *x, T *y) {
  enum { COLS = IS_COMPLEX<T> ? 2 : 4 };
  int col = 0;
  for (; col + COLS <= a.cols; col += COLS) add_columns<T, COLS>(a, is_lower, col, alpha, x, y);
  for (; col < a.cols; col++) add_columns<T, 1>(a, is_lower, col, alpha, x, y);
}
