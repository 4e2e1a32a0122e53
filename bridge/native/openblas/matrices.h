// BLAS's level 3, and LAPACK's routines that only apply triangles.
#pragma once
#include "vectors.h"

// The start of OpenBLAS's blas_arg_t.
template <class T> struct Block {
  T *a, *b, *c, *unused, *alpha, *beta;
  int m, n, k, lda, ldb, ldc;
  // Room for the rest, whichever build reads it.
  int rest[12];
};

template <class T, int DRIVERS, bool KERNEL(const Hook *, const Block<T> &)> struct OnMatrices {
  enum { COUNT = DRIVERS };
  // The ranges are parts of the matrices, for threads.
  typedef int Signature(Block<T> *, int *row_range, int *col_range, T *, T *, int);
  static bool run(const Hook *hook, Block<T> *given, int *rows, int *cols, T *, T *, int) { return !rows && !cols && KERNEL(hook, *given); }
};

// A thin product is mostly copying, at which OpenBLAS is as good.
INLINE bool has_work(const Hook *hook, int m, int n, int k) {
  return pays(hook, double(m) * n * k >= hook->min_size && k >= 4 && (min(m, n) >= 8 || (k >= 128 && max(m, n) >= 8)));
}

// For a triangle of this side, and so many vectors.
INLINE bool has_work(const Hook *hook, int side, int count) { return pays(hook, side >= (count < 8 ? 192 : 16)) && has_work(hook, side, count, side); }

// x - x is NaN unless x is finite, and 0 otherwise.
template <class T> HOT bool is_finite(const T *x, int count) {
  typedef typename Lanes<Part<T>>::Register Register;
  const Part<T> *part = (const Part<T> *)x, *end = (const Part<T> *)(x + count);
  Bits differences = {};
  _Pragma("clang loop unroll_count(2)") for (; part + Lanes<Part<T>>::COUNT <= end; part += Lanes<Part<T>>::COUNT)
    differences |= Bits(*(const Register *)part - *(const Register *)part);
  while (part < end && *part - *part == 0) part++;
  return part == end && !differences[0] && !differences[1];
}

template <class T> bool is_finite(Matrix<T> a) {
  for (int col = 0; col < a.cols; col++)
    if (!is_finite(&a.at(0, col), a.rows)) return false;
  return true;
}

// Whether these are the arguments of gemm's probe, in bridge/patch/scipy/linalg.py.
template <class T> bool is_the_probe(const Block<T> &given) {
  return given.m == 2 && given.n == 3 && given.k == 4 && given.lda == 5 && given.ldb == 6 && given.ldc == 7 &&
         given.alpha + 1 == given.a && given.a < given.b && given.b < given.beta && given.beta + 1 == given.c;
}

template <class T> bool general(const Hook *hook, const Block<T> &given) {
  int m = given.m, n = given.n, k = given.k;
  if ((watching == PROBING && !is_the_probe(given)) || !has_work(hook, m, n, k)) return false;
  const char *options = options_of(hook);
  gemm(*given.alpha, operand(given.a, given.lda, m, k, options), operand(given.b, given.ldb, k, n, options + 1), *given.beta,
       operand(given.c, given.ldc, m, n));
  return true;
}

// c += alpha·a·b, from the lower triangle of a symmetric or Hermitian a.
template <class T> void add_symmetric_product(T alpha, Matrix<T> a, bool is_hermitian, Matrix<T> b, Matrix<T> c) {
  int side = a.rows;
  if (side <= EXPANDED_SIDE) {
    Matrix<T> dense = operand((T *)room_for_square, side, side, side);
    for (int col = 0; col < side; col++) {
      for (int row = col; row < side; row++) {
        dense.at(row, col) = a.value(row, col);
        dense.at(col, row) = is_hermitian ? conjugate(a.value(row, col)) : a.value(row, col);
      }
      if (is_hermitian) dense.at(col, col) = real(dense.at(col, col));
    }
    return gemm(alpha, dense, b, T(1), c);
  }
  Halves<T> from(a, true, b), to(a, true, c);
  add_symmetric_product(alpha, from.leading, is_hermitian, from.b_leading, to.b_leading);
  add_symmetric_product(alpha, from.trailing, is_hermitian, from.b_trailing, to.b_trailing);
  gemm(alpha, from.between, from.b_leading, T(1), to.b_trailing);
  gemm(alpha, is_hermitian ? from.between.adjoint() : from.between.transposed(), from.b_trailing, T(1), to.b_leading);
}

// symm and hemm. `a` is the left factor, whichever is the symmetric one.
template <bool IS_HERMITIAN, class T> bool symmetric(const Hook *hook, const Block<T> &given) {
  bool is_left = is_letter(options_of(hook), 'L'), is_lower = is_letter(options_of(hook) + 1, 'L');
  int side = is_left ? given.m : given.n;
  if (!has_work(hook, side, is_left ? given.n : given.m)) return false;
  Matrix<T> a = operand(given.a, given.lda, given.m, side), b = operand(given.b, given.ldb, side, given.n);
  Matrix<T> c = operand(given.c, given.ldc, given.m, given.n), square = is_left ? a : b.transposed();
  if (is_lower != is_left) square = IS_HERMITIAN ? square.adjoint() : square.transposed();
  scale(c, *given.beta);
  add_symmetric_product(*given.alpha, square, IS_HERMITIAN, is_left ? b : a.transposed(), is_left ? c : c.transposed());
  return true;
}

// syrk and syr2k. Their Hermitian kin have a real beta, and herk a real alpha.
template <bool IS_HERMITIAN, bool IS_MUTUAL, class T> bool symmetric_update(const Hook *hook, const Block<T> &given) {
  auto factor = [](T *at, bool is_real) { return is_real ? T(*(Part<T> *)at) : *at; };
  T alpha = factor(given.alpha, IS_HERMITIAN && !IS_MUTUAL);
  if (!has_work(hook, given.n, given.n, given.k) || !pays(hook, min(given.n, given.k) >= 16) || !given.k || is_zero(alpha)) return false;
  update(options_of(hook), options_of(hook) + 1, given.n, given.k, alpha, given.a, given.lda, IS_MUTUAL ? given.b : nullptr, given.ldb,
         factor(given.beta, IS_HERMITIAN), given.c, given.ldc, IS_HERMITIAN);
  return true;
}

// trsm and trmm, whose alpha comes as beta.
template <bool SOLVES, class T> bool with_triangle(const Hook *hook, const Block<T> &given) {
  bool is_left = is_letter(options_of(hook), 'L');
  if (!has_work(hook, is_left ? given.m : given.n, is_left ? given.n : given.m) || is_zero(*given.beta)) return false;
  // The zeros that fill a small triangle out would spread a NaN.
  if (!SOLVES && !is_finite(operand(given.b, given.ldb, given.m, given.n))) return false;
  return triangular<SOLVES>(options_of(hook), given.m, given.n, *given.beta, given.a, given.lda, given.b, given.ldb), true;
}

// For a lone vector OpenBLAS divides, where it would else multiply by a reciprocal.
template <class T> void substitute(Matrix<T> t, bool is_lower, const char *operation, bool is_unit, Matrix<T> b) {
  if (b.cols < 4)
    for (int col = 0; col < b.cols; col++) apply_to_vector(true, t, is_lower, operation, is_unit, &b.at(0, col));
  else solve_triangular(operand(t.data, t.across, t.rows, t.cols, operation), is_lower == is_letter(operation, 'N'), is_unit, b);
}

template <class T> bool trtrs(const Hook *hook, const Block<T> &given) {
  const char *options = options_of(hook);
  if (!has_work(hook, given.m, given.n)) return false;
  substitute(operand(given.a, given.lda, given.m, given.m), is_letter(options, 'L'), options + 1, is_letter(options + 2, 'U'),
             operand(given.b, given.ldb, given.m, given.n));
  return true;
}
