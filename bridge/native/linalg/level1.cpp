// The vector routines in which the factoring of a sparse matrix spends its time.
#include <wasm_simd128.h>

#include "routines/matrix.h"

namespace {

// BLAS's own divides by a running scale at each element. Only extreme values need one.
HOT double norm(Matrix<double> x) {
  if (!count_nonzeros(x, 0)) return 0;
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

INLINE double dot(Matrix<double> x, Matrix<double> y) {
  Pair sums[2] = {};
  int row = 0;
  for (; row + 4 <= x.rows; row += 4)
    UNROLL for (int v = 0; v < 2; v++)
      sums[v] += load_two(&x.at(row + 2 * v, 0), x.down) * load_two(&y.at(row + 2 * v, 0), y.down);
  double sum = Lanes<double>::sum(sums[0] + sums[1]);
  _Pragma("clang loop vectorize(disable)") for (; row < x.rows; row++) sum += x.at(row, 0) * y.at(row, 0);
  return sum;
}

INLINE Pair two_magnitudes(const double *x) { return __builtin_elementwise_abs(*(const Pair *)x); }
INLINE Pair two_magnitudes(const Complex *x) { return Pair{magnitude(x[0]), magnitude(x[1])}; }

// Of the first element with the greatest magnitude, counting from 1.
template <class T> INLINE int position_of_largest(const T *x, int count, int step) {
  enum { RUN = 8 };
  if (count < 1 || step < 1) return 0;
  int position = 0;
  double largest = magnitude(x[0]);
  for (int first = 1; first < count; first += RUN) {
    if (step == 1 && first + RUN <= count) {
      v128_t exceeding = {};
      UNROLL for (int i = 0; i < RUN; i += 2) exceeding |= v128_t(two_magnitudes(x + first + i) > largest);
      if (!wasm_v128_any_true(exceeding)) continue;
    }
    for (int i = first; i < min(first + RUN, count); i++)
      if (magnitude(x[i * step]) > largest) largest = magnitude(x[i * step]), position = i;
  }
  return position + 1;
}

template <class T> INLINE int multiply_by(T factor, T *x, int count, int step) {
  typedef typename Lanes<T>::Register Register;
  enum { RUN = 4 * Lanes<T>::COUNT };
  int i = 0;
  for (; step == 1 && i + RUN <= count; i += RUN)
    UNROLL for (int v = 0; v < 4; v++) ((Register *)(x + i))[v] = factor * ((Register *)(x + i))[v];
  _Pragma("clang loop vectorize(disable)") for (; step > 0 && i < count; i++) x[i * step] = factor * x[i * step];
  return 0;
}

}  // namespace

extern "C" {
double dnrm2_(int *n, double *x, int *step) { return *step < 1 ? 0 : norm(vector(x, *n, *step)); }
double ddot_(int *n, double *x, int *x_step, double *y, int *y_step) {
  return dot(vector(x, *n, *x_step), vector(y, *n, *y_step));
}
int idamax_(int *n, double *x, int *step) { return position_of_largest(x, *n, *step); }
int izamax_(int *n, Complex *x, int *step) { return position_of_largest(x, *n, *step); }
int dscal_(int *n, double *factor, double *x, int *step) { return multiply_by(*factor, x, *n, *step); }
int zscal_(int *n, Complex *factor, Complex *x, int *step) { return multiply_by(*factor, x, *n, *step); }
}
