// The matrix-vector routines in which LAPACK's reductions spend their time.
#include "routines/level2.h"

namespace {

// LAPACK's reductions pass only dense vectors.
template <class T> int hemv(char *uplo, int n, T alpha, T *data, int pitch, T *x, int x_step, T beta, T *y, int y_step) {
  if (x_step != 1 || y_step != 1) return is_in_doubt = true;
  scale(vector(y, n, 1), beta);
  add_hermitian_product(alpha, operand(data, pitch, n, n), is_letter(uplo, 'L'), x, y);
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
