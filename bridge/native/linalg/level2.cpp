// The matrix-vector routines in which LAPACK's reductions spend their time.
#include "matrix.h"

namespace {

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
    if (row == a.rows) continue;
    y[row] = y[row] + factor[col] * column[col][row];
    sums[col] = sums[col] + conjugate(column[col][row]) * x[row];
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

// LAPACK's reductions pass only dense vectors.
template <class T> int hemv(char *uplo, int n, T alpha, T *data, int pitch, T *x, int x_step, T beta, T *y, int y_step) {
  enum { COLS = 32 / sizeof(T) };
  if (x_step != 1 || y_step != 1) return is_in_doubt = true;
  Matrix<T> a = operand(data, pitch, n, n);
  scale(vector(y, n, 1), beta);
  int col = 0;
  for (; col + COLS <= n; col += COLS) add_columns<T, COLS>(a, is_letter(uplo, 'L'), col, alpha, x, y);
  for (; col < n; col++) add_columns<T, 1>(a, is_letter(uplo, 'L'), col, alpha, x, y);
  return 0;
}

// y = alpha·a·x + beta·y, where the rows of `a` are dense.
template <class T> HOT void short_dots(T alpha, Matrix<T> a, Matrix<T> x, T beta, Matrix<T> y) {
  for (int row = 0; row < a.rows; row++) {
    T sum = 0;
    _Pragma("clang loop vectorize(disable)") for (int k = 0; k < a.cols; k++) sum = sum + a.value(row, k) * x.at(k, 0);
    y.at(row, 0) = is_zero(beta) ? alpha * sum : alpha * sum + beta * y.at(row, 0);
  }
}

template <class T>
int gemv(char *operation, int m, int n, T alpha, T *a, int pitch, T *x, int x_step, T beta, T *y, int y_step) {
  if (m <= 0 || n <= 0) return 0;
  int rows = is_letter(operation, 'N') ? m : n, cols = m + n - rows;
  Matrix<T> matrix = operand(a, pitch, rows, cols, operation), from = vector(x, cols, x_step), to = vector(y, rows, y_step);
  // LAPACK trims the zeros off a reflector, which on a banded matrix leaves too little for the GEMM.
  enum { SHORT = 16, FEW = 256 };
  if (m >= SHORT && m * n >= FEW) gemm(alpha, matrix, from, beta, to);
  else if (is_letter(operation, 'N')) scale(to, beta), add_sparse_product(alpha, matrix, from, to);
  else short_dots(alpha, matrix, from, beta, to);
  return 0;
}

}  // namespace

#define DEFINE_RANK_ONE(T, name, conjugates)                                                    \
  int name(int *m, int *n, T *alpha, T *x, int *x_step, T *y, int *y_step, T *a, int *lda) {    \
    Matrix<T> row = vector(y, *n, *y_step).transposed();                                        \
    row.is_conjugate = conjugates;                                                              \
    add_sparse_product(*alpha, vector(x, *m, *x_step), row, operand(a, *lda, *m, *n));          \
    return 0;                                                                                   \
  }

#define DEFINE_LEVEL_2(T, gemv_, hemv_)                                                                     \
  int gemv_(char *on_a, int *m, int *n, T *alpha, T *a, int *lda, T *x, int *x_step, T *beta, T *y,         \
            int *y_step) {                                                                                  \
    return gemv(on_a, *m, *n, *alpha, a, *lda, x, *x_step, *beta, y, *y_step);                              \
  }                                                                                                         \
  int hemv_(char *uplo, int *n, T *alpha, T *a, int *lda, T *x, int *x_step, T *beta, T *y, int *y_step) {  \
    return hemv(uplo, *n, *alpha, a, *lda, x, *x_step, *beta, y, *y_step);                                  \
  }

extern "C" {
DEFINE_LEVEL_2(double, dgemv_, dsymv_)
DEFINE_LEVEL_2(Complex, zgemv_, zhemv_)
DEFINE_RANK_ONE(double, dger_, false)
DEFINE_RANK_ONE(Complex, zgeru_, false)
DEFINE_RANK_ONE(Complex, zgerc_, true)
}
