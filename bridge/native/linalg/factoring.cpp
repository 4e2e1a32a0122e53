// LAPACK's routines as NumPy's loops get them: each notes where the running NumPy might differ.
//
// Whether a nearly singular matrix counts as singular depends on rounding, and ours is not NumPy's.
// So a pivot that could be nothing but rounding error raises a doubt.
#include "matrix.h"

extern "C" {
int dgetrf_(int *m, int *n, double *a, int *lda, int *pivots, int *info);
int zgetrf_(int *m, int *n, Complex *a, int *lda, int *pivots, int *info);
int dpotrf_(char *uplo, int *n, double *a, int *lda, int *info);
int zpotrf_(char *uplo, int *n, Complex *a, int *lda, int *info);
}

namespace {

INLINE double noise_for(int side) { return 64 * side * __DBL_EPSILON__; }

void getrf(int n, double *a, int lda, int *pivots, int *info) { dgetrf_(&n, &n, a, &lda, pivots, info); }
void getrf(int n, Complex *a, int lda, int *pivots, int *info) { zgetrf_(&n, &n, a, &lda, pivots, info); }
void potrf(char *uplo, int n, double *a, int lda, int *info) { dpotrf_(uplo, &n, a, &lda, info); }
void potrf(char *uplo, int n, Complex *a, int lda, int *info) { zpotrf_(uplo, &n, a, &lda, info); }

template <class T> int checked_getrf(int n, T *a, int lda, int *pivots, int *info) {
  getrf(n, a, lda, pivots, info);
  Matrix<T> u = operand(a, lda, n, n);
  for (int col = 0; col < n && !is_in_doubt; col++) {
    double limit = magnitude(u.at(col, col)) / noise_for(n);
    int exceeding = !(limit > __DBL_MIN__ / __DBL_EPSILON__ && limit < __DBL_MAX__);
    for (int row = 0; row < col; row++) exceeding |= magnitude(u.at(row, col)) >= limit;
    is_in_doubt = exceeding;
  }
  return 0;
}

template <class T> int checked_potrf(char *uplo, int n, T *a, int lda, int *info) {
  double *diagonal = (double *)malloc(n * sizeof(double));
  if (!diagonal) return *info = is_in_doubt = true;
  for (int i = 0; i < n; i++) diagonal[i] = real(a[i * (lda + 1)]);
  potrf(uplo, n, a, lda, info);
  for (int i = 0; i < n; i++) {
    double root = real(a[i * (lda + 1)]);
    is_in_doubt |= !(root * root > noise_for(n) * diagonal[i]);
  }
  free(diagonal);
  return 0;
}

template <class T> bool is_identity(Matrix<T> b) {
  for (int col = 0; col < b.cols; col++)
    for (int row = 0; row < b.rows; row++)
      if (!is_zero(b.at(row, col) - T(row == col))) return false;
  return b.rows == b.cols;
}

template <class T> HOT void swap_rows(Matrix<T> b, int row, int other) {
  for (int col = 0; col < b.cols && row != other; col++) {
    T kept = b.at(row, col);
    b.at(row, col) = b.at(other, col);
    b.at(other, col) = kept;
  }
}

// This is gesv, but for the zeros of an identity. NumPy's BLAS skips those one by one, and our GEMM
// cannot. So an inverse takes its pivots last, which leaves the zeros in whole blocks.
template <class T> int checked_gesv(int n, int count, T *a, int lda, int *pivots, T *data, int ldb, int *info) {
  enum { BAND = 64 };
  checked_getrf(n, a, lda, pivots, info);
  if (is_in_doubt || !count) return 0;
  Matrix<T> lu = operand(a, lda, n, n), b = operand(data, ldb, n, count);
  bool inverts = is_identity(b);
  for (int first = 0; first < count; first += BAND) {
    Matrix<T> band = b.block(0, first, n, min(BAND, count - first));
    if (inverts) solve_triangular(lu.block(first, first, n - first, n - first), true, true, band.rows_from(first, n - first));
    else for (int row = 0; row < n; row++) swap_rows(band, row, pivots[row] - 1);
  }
  if (!inverts) solve_triangular(lu, true, true, b);
  solve_triangular(lu, false, false, b);
  for (int col = n - 1; inverts && col >= 0; col--) swap_rows(b.transposed(), col, pivots[col] - 1);
  return 0;
}

// NumPy's loops copy every operand and result through this. Our BLAS spreads NaN and Inf otherwise.
template <class T> int checked_copy(int count, T *x, int x_step, T *y, int y_step) {
  Matrix<T> from = vector(x, count, x_step), to = vector(y, count, y_step);
  bool is_finite = true;
  for (int i = 0; i < count; i++) is_finite &= magnitude(to.at(i, 0) = from.at(i, 0)) <= __DBL_MAX__;
  is_in_doubt |= !is_finite;
  return 0;
}

}  // namespace

#define DEFINE_CHECKED(T, letter)                                                                              \
  int checked_##letter##getrf(int *m, int *n, T *a, int *lda, int *pivots, int *info) {                        \
    return checked_getrf(*n, a, *lda, pivots, info);                                                           \
  }                                                                                                            \
  int checked_##letter##potrf(char *uplo, int *n, T *a, int *lda, int *info) {                                 \
    return checked_potrf(uplo, *n, a, *lda, info);                                                             \
  }                                                                                                            \
  int checked_##letter##gesv(int *n, int *count, T *a, int *lda, int *pivots, T *b, int *ldb, int *info) {     \
    return checked_gesv(*n, *count, a, *lda, pivots, b, *ldb, info);                                           \
  }                                                                                                            \
  int checked_##letter##copy(int *n, T *x, int *x_step, T *y, int *y_step) {                                   \
    return checked_copy(*n, x, *x_step, y, *y_step);                                                           \
  }

extern "C" {
DEFINE_CHECKED(double, d)
DEFINE_CHECKED(Complex, z)

// LAPACK calls this for a bad argument, which a NaN can be.
int xerbla_(char *routine, int *position) { return is_in_doubt = true; }
}
