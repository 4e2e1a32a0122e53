// LAPACK's routines as NumPy's loops get them: each notes where the running NumPy might differ.
//
// Whether a nearly singular matrix counts as singular depends on rounding, and ours is not NumPy's.
// So a pivot that could be nothing but rounding error raises a doubt, unless the factors are NumPy's
// to the bit. Those of a sparse matrix often are, and to do one twice would be slower than NumPy.
#include "routines/level3.h"

bool has_reordered, keeps_order;

extern "C" {
int dgetrf_(int *m, int *n, double *a, int *lda, int *pivots, int *info);
int zgetrf_(int *m, int *n, Complex *a, int *lda, int *pivots, int *info);
int dpotrf_(char *uplo, int *n, double *a, int *lda, int *info);
int zpotrf_(char *uplo, int *n, Complex *a, int *lda, int *info);
}

namespace {

void getrf(int n, double *a, int lda, int *pivots, int *info) { dgetrf_(&n, &n, a, &lda, pivots, info); }
void getrf(int n, Complex *a, int lda, int *pivots, int *info) { zgetrf_(&n, &n, a, &lda, pivots, info); }
void potrf(char *uplo, int n, double *a, int lda, int *info) { dpotrf_(uplo, &n, a, &lda, info); }
void potrf(char *uplo, int n, Complex *a, int lda, int *info) { zpotrf_(uplo, &n, a, &lda, info); }

template <class T> bool is_lower_triangular(Matrix<T> a) {
  for (int col = a.cols - 1; col > 0; col--)
    if (count_nonzeros(a.block(0, col, col, 1), 0)) return false;
  return true;
}

template <class T> int checked_getrf(int n, T *a, int lda, int *pivots, int *info) {
  Matrix<T> u = operand(a, lda, n, n);
  // Such a matrix fills in only if rows are swapped, and then it is seldom far from singular.
  has_reordered = false, keeps_order = is_lower_triangular(u);
  getrf(n, a, lda, pivots, info);
  keeps_order = false;
  for (int col = 0; col < n && has_reordered && !is_in_doubt; col++) {
    double limit = magnitude(u.at(col, col)) / noise_for<T>(n);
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
    is_in_doubt |= !(root * root > noise_for<T>(n) * diagonal[i]);
  }
  free(diagonal);
  return 0;
}

template <class T> bool is_identity(Matrix<T> b) {
  for (int col = 0; col < b.cols; col++)
    if (!is_zero(b.at(col, col) - T(1)) || count_nonzeros(b.column(col), 1) > 1) return false;
  return true;
}

template <class T> HOT void swap_rows(Matrix<T> b, int row, int other) {
  for (int col = 0; col < b.cols && row != other; col++) {
    T kept = b.at(row, col);
    b.at(row, col) = b.at(other, col);
    b.at(other, col) = kept;
  }
}

// This is gesv, but for the zeros of an identity. An inverse takes its pivots last, which leaves those
// in whole blocks, so that the GEMM gets only the rest.
template <class T> int checked_gesv(int n, int count, T *a, int lda, int *pivots, T *data, int ldb, int *info) {
  enum { BAND = 64 };
  checked_getrf(n, a, lda, pivots, info);
  if (is_in_doubt || *info || !count) return 0;
  Matrix<T> lu = operand(a, lda, n, n), b = operand(data, ldb, n, count);
  bool inverts = count == n && is_identity(b);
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
  enum { COUNT = Lanes<T>::COUNT };
  x = vector(x, count, x_step).data, y = vector(y, count, y_step).data;
  // x - x is NaN unless x is finite, and 0 otherwise.
  Bits differences = {};
  _Pragma("clang loop unroll_count(2)") for (; count >= COUNT; count -= COUNT, x += COUNT * x_step, y += COUNT * y_step) {
    Pair two = load_two(x, x_step);
    differences |= Bits(two - two);
    if constexpr (COUNT == 1) *y = two;
    else y[0] = two[0], y[y_step] = two[1];
  }
  is_in_doubt |= differences[0] || differences[1] || (count > 0 && !(magnitude(*y = *x) <= __DBL_MAX__));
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
