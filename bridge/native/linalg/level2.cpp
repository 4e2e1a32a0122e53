// The vector and matrix-vector routines in which LAPACK's reductions spend their time.
#include "matrix.h"

namespace {

// What one SIMD register holds, and the arithmetic on it.
template <class T> struct Lanes;
template <> struct Lanes<double> {
  enum { COUNT = 2 };
  typedef Pair Register;
  static double sum(Pair x) { return x[0] + x[1]; }
};
template <> struct Lanes<Complex> {
  enum { COUNT = 1 };
  typedef Complex Register;
  static Complex sum(Complex x) { return x; }
};
INLINE Pair conjugate(Pair x) { return x; }
using ::conjugate;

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

template <class T> INLINE void add_multiple(T *y, T factor, const T *x, int count) {
  typedef typename Lanes<T>::Register Register;
  enum { STEP = 4 * Lanes<T>::COUNT };
  int i = 0;
  for (; i + STEP <= count; i += STEP)
    UNROLL for (int v = 0; v < 4; v++) {
      Register &target = ((Register *)(y + i))[v];
      target = target + factor * ((const Register *)(x + i))[v];
    }
  _Pragma("clang loop vectorize(disable)") for (; i < count; i++) y[i] = y[i] + factor * x[i];
}

// a += alpha·x·yᵀ
template <class T> HOT int rank_one(T alpha, Matrix<T> x, Matrix<T> y, Matrix<T> a) {
  for (int col = 0; col < a.cols; col++) {
    T factor = alpha * y.value(col, 0);
    if (is_zero(factor)) continue;
    if (x.down == 1) add_multiple(&a.at(0, col), factor, x.data, a.rows);
    else for (int row = 0; row < a.rows; row++) a.at(row, col) = a.at(row, col) + factor * x.at(row, 0);
  }
  return 0;
}

template <class T>
int gemv(char *operation, int m, int n, T alpha, T *a, int pitch, T *x, int x_step, T beta, T *y, int y_step) {
  if (m <= 0 || n <= 0) return 0;
  int rows = is_letter(operation, 'N') ? m : n, cols = m + n - rows;
  gemm(alpha, operand(a, pitch, rows, cols, operation), vector(x, cols, x_step), beta, vector(y, rows, y_step));
  return 0;
}

// BLAS's own divides by a running scale at each element. Only extreme values need one.
HOT double norm(Matrix<double> x) {
  auto scaled = [&](double scale) {
    Pair sums = {};
    for (int row = 0; row < x.rows; row += 2) {
      Pair two = Pair{x.at(row, 0), row + 1 < x.rows ? x.at(row + 1, 0) : 0} * scale;
      sums += two * two;
    }
    return __builtin_sqrt(sums[0] + sums[1]) / scale;
  };
  double plain = scaled(1);
  return plain < 0x1p-450 ? scaled(0x1p600) : plain > 0x1p500 ? scaled(0x1p-600) : plain;
}

}  // namespace

#define DEFINE_RANK_ONE(T, name, conjugates)                                                    \
  int name(int *m, int *n, T *alpha, T *x, int *x_step, T *y, int *y_step, T *a, int *lda) {    \
    Matrix<T> row = vector(y, *n, *y_step);                                                     \
    row.is_conjugate = conjugates;                                                              \
    return rank_one(*alpha, vector(x, *m, *x_step), row, operand(a, *lda, *m, *n));             \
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
double dnrm2_(int *n, double *x, int *step) { return *step < 1 ? 0 : norm(vector(x, *n, *step)); }
DEFINE_LEVEL_2(double, dgemv_, dsymv_)
DEFINE_LEVEL_2(Complex, zgemv_, zhemv_)
DEFINE_RANK_ONE(double, dger_, false)
DEFINE_RANK_ONE(Complex, zgeru_, false)
DEFINE_RANK_ONE(Complex, zgerc_, true)
}
