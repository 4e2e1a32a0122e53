// BLAS's matrix-matrix routines. Each halves its triangle until nearly all the work is a GEMM.
#include "matrix.h"

namespace {

// The side of the triangles that are not halved again.
enum { SOLVED_SIDE = 16, EXPANDED_SIDE = 64, UPDATED_SIDE = 32 };

// Whole tiles of the GEMM.
int half_of(int side) { return (side / 2 + 7) & ~7; }

// Substitution on a few columns at a time, which are copied side by side so that they vectorise.
template <class T> HOT void solve_small(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  enum { WIDTH = 64 / sizeof(T) };
  int side = t.rows;
  Matrix<T> given = b;
  if (!is_lower) {
    t = {&t.at(side - 1, side - 1), side, side, -t.down, -t.across, t.is_conjugate};
    b = {&b.at(side - 1, 0), side, b.cols, -b.down, b.across};
  }
  static T factors[SOLVED_SIDE][SOLVED_SIDE], solved[SOLVED_SIDE][WIDTH];
  for (int row = 0; row < side; row++) {
    for (int col = 0; col < row; col++) factors[row][col] = t.value(row, col);
    factors[row][row] = is_unit ? T(1) : reciprocal(t.value(row, row));
  }
  for (int first = 0; first < b.cols; first += WIDTH) {
    if (!count_nonzeros(given.block(0, first, side, min(WIDTH, b.cols - first)), 0)) continue;
    // Past the last column, that one is solved again.
    T *columns[WIDTH];
    UNROLL for (int i = 0; i < WIDTH; i++) columns[i] = &b.at(0, min(first + i, b.cols - 1));
    for (int row = 0; row < side; row++) {
      T line[WIDTH];
      UNROLL for (int i = 0; i < WIDTH; i++) line[i] = columns[i][row * b.down];
      _Pragma("clang loop vectorize(disable)") for (int k = 0; k < row; k++)
        UNROLL for (int i = 0; i < WIDTH; i++) line[i] = line[i] - factors[row][k] * solved[k][i];
      UNROLL for (int i = 0; i < WIDTH; i++) solved[row][i] = factors[row][row] * line[i];
      UNROLL for (int i = 0; i < WIDTH; i++) columns[i][row * b.down] = solved[row][i];
    }
  }
}

// The triangle is filled out with zeros, and b is copied aside a part at a time.
template <class T> HOT void multiply_small(T alpha, Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  static T square[EXPANDED_SIDE * EXPANDED_SIDE], aside[EXPANDED_SIDE * 256];
  int side = t.rows, width = sizeof aside / sizeof(T) / side;
  Matrix<T> dense = operand(square, side, side, side);
  for (int col = 0; col < side; col++)
    for (int row = 0; row < side; row++)
      dense.at(row, col) = row == col ? is_unit ? T(1) : t.value(row, col)
                           : (row > col) == is_lower ? t.value(row, col) : T(0);
  for (int first = 0; first < b.cols; first += width) {
    Matrix<T> part = b.block(0, first, side, min(width, b.cols - first));
    Matrix<T> lines = part.down == 1 ? part : part.transposed();
    Matrix<T> copy = operand(aside, lines.rows, lines.rows, lines.cols);
    for (int col = 0; col < lines.cols; col++) memcpy(&copy.at(0, col), &lines.at(0, col), lines.rows * sizeof(T));
    gemm(alpha, dense, part.down == 1 ? copy : copy.transposed(), T(0), part);
  }
}

// A triangle as two smaller ones and the block between them, by which `leading` acts on `trailing`.
template <class T> struct Halves {
  Matrix<T> leading, trailing, between, b_leading, b_trailing;

  Halves(Matrix<T> t, bool is_lower, Matrix<T> b) {
    int half = half_of(t.rows), rest = t.rows - half;
    int first = is_lower ? 0 : rest, second = is_lower ? half : 0;
    leading = t.block(first, first, half, half);
    trailing = t.block(second, second, rest, rest);
    between = t.block(second, first, rest, half);
    b_leading = b.rows_from(first, half);
    b_trailing = b.rows_from(second, rest);
  }
};

template <class T> void solve_by_halves(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  if (t.rows <= SOLVED_SIDE) return solve_small(t, is_lower, is_unit, b);
  Halves<T> halves(t, is_lower, b);
  solve_by_halves(halves.leading, is_lower, is_unit, halves.b_leading);
  gemm(T(-1), halves.between, halves.b_leading, T(1), halves.b_trailing);
  solve_by_halves(halves.trailing, is_lower, is_unit, halves.b_trailing);
}

template <class T> void multiply_triangular(T alpha, Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  if (t.rows <= EXPANDED_SIDE) return multiply_small(alpha, t, is_lower, is_unit, b);
  Halves<T> halves(t, is_lower, b);
  multiply_triangular(alpha, halves.trailing, is_lower, is_unit, halves.b_trailing);
  gemm(alpha, halves.between, halves.b_leading, T(1), halves.b_trailing);
  multiply_triangular(alpha, halves.leading, is_lower, is_unit, halves.b_leading);
}

// The arguments that trsm and trmm share, with the triangle brought to the left.
template <class T, bool SOLVES>
int triangular(char *side, char *uplo, char *operation, char *diagonal, int *m, int *n, T *alpha, T *a, int *lda,
               T *b, int *ldb) {
  if (*m <= 0 || *n <= 0) return 0;
  bool is_left = is_letter(side, 'L'), is_unit = is_letter(diagonal, 'U');
  bool is_lower = (is_letter(uplo, 'L') == is_letter(operation, 'N')) == is_left;
  Matrix<T> t = operand(a, *lda, is_left ? *m : *n, is_left ? *m : *n, operation), x = operand(b, *ldb, *m, *n);
  if (SOLVES) scale(x, *alpha);
  if (!is_left && apply_triangle_if_sparse(SOLVES, SOLVES ? T(1) : *alpha, t, !is_lower, is_unit, x)) return 0;
  if (!is_left) t = t.transposed(), x = x.transposed();
  if (SOLVES) solve_triangular(t, is_lower, is_unit, x);
  else multiply_triangular(*alpha, t, is_lower, is_unit, x);
  return 0;
}

// c = alpha·a·bᴴ + beta·c, and if `is_mutual` also the adjoint of that term, on a part of c.
template <class T> struct Update {
  T alpha;
  double beta;
  Matrix<T> a, b;
  bool is_mutual;

  void apply(int row, int col, Matrix<T> c, double c_factor) const {
    Matrix<T> left = a.rows_from(row, c.rows), right = b.rows_from(col, c.cols).adjoint();
    Matrix<T> left2 = b.rows_from(row, c.rows), right2 = a.rows_from(col, c.cols).adjoint();
    if (is_mutual && imaginary(alpha) == 0 && a.down == b.down && a.across == b.across)
      return gemm(alpha, left, right, T(c_factor), c, left2.data, right2.data);
    gemm(alpha, left, right, T(c_factor), c);
    if (is_mutual) gemm(conjugate(alpha), left2, right2, T(1), c);
  }

  void on_triangle(Matrix<T> c, bool is_lower, int first, int side) const {
    if (side > UPDATED_SIDE) {
      int half = half_of(side), middle = first + half, rest = side - half;
      if (is_lower) apply(middle, first, c.block(middle, first, rest, half), beta);
      else apply(first, middle, c.block(first, middle, half, rest), beta);
      on_triangle(c, is_lower, first, half);
      return on_triangle(c, is_lower, middle, rest);
    }
    static T room[UPDATED_SIDE * UPDATED_SIDE];
    Matrix<T> square = operand(room, side, side, side), target = c.block(first, first, side, side);
    apply(first, first, square, 0);
    for (int col = 0; col < side; col++) {
      for (int row = is_lower ? col : 0; row < (is_lower ? side : col + 1); row++)
        target.at(row, col) = square.at(row, col) + (beta == 0 ? T(0) : T(beta) * target.at(row, col));
      target.at(col, col) = real(target.at(col, col));
    }
  }
};

// The arguments of syr2k and her2k. For syrk and herk, `b` is null.
template <class T>
int update(char *uplo, char *operation, int *n, int *k, T alpha, T *a, int *lda, T *b, int *ldb, double *beta, T *c,
           int *ldc) {
  Matrix<T> left = operand(a, *lda, *n, *k, operation), right = b ? operand(b, *ldb, *n, *k, operation) : left;
  Update<T>{alpha, *beta, left, right, b != nullptr}.on_triangle(operand(c, *ldc, *n, *n), is_letter(uplo, 'L'), 0, *n);
  return 0;
}

}  // namespace

template <class T> void solve_triangular(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  int done = solve_while_sparse(t, is_lower, is_unit, b);
  if (done < b.cols) solve_by_halves(t, is_lower, is_unit, b.block(0, done, b.rows, b.cols - done));
}
template void solve_triangular(Matrix<double>, bool, bool, Matrix<double>);
template void solve_triangular(Matrix<Complex>, bool, bool, Matrix<Complex>);

#define DEFINE_LEVEL_3(T, gemm_, trsm_, trmm_, rank_k_, rank_2k_)                                                  \
  int gemm_(char *on_a, char *on_b, int *m, int *n, int *k, T *alpha, T *a, int *lda, T *b, int *ldb, T *beta,     \
            T *c, int *ldc) {                                                                                      \
    gemm(*alpha, operand(a, *lda, *m, *k, on_a), operand(b, *ldb, *k, *n, on_b), *beta, operand(c, *ldc, *m, *n)); \
    return 0;                                                                                                      \
  }                                                                                                                \
  int trsm_(char *side, char *uplo, char *on_a, char *diagonal, int *m, int *n, T *alpha, T *a, int *lda, T *b,    \
            int *ldb) {                                                                                            \
    return triangular<T, true>(side, uplo, on_a, diagonal, m, n, alpha, a, lda, b, ldb);                           \
  }                                                                                                                \
  int trmm_(char *side, char *uplo, char *on_a, char *diagonal, int *m, int *n, T *alpha, T *a, int *lda, T *b,    \
            int *ldb) {                                                                                            \
    return triangular<T, false>(side, uplo, on_a, diagonal, m, n, alpha, a, lda, b, ldb);                          \
  }                                                                                                                \
  int rank_k_(char *uplo, char *on_a, int *n, int *k, double *alpha, T *a, int *lda, double *beta, T *c,           \
              int *ldc) {                                                                                          \
    return update<T>(uplo, on_a, n, k, *alpha, a, lda, nullptr, nullptr, beta, c, ldc);                            \
  }                                                                                                                \
  int rank_2k_(char *uplo, char *on_both, int *n, int *k, T *alpha, T *a, int *lda, T *b, int *ldb, double *beta,  \
               T *c, int *ldc) {                                                                                   \
    return update<T>(uplo, on_both, n, k, *alpha, a, lda, b, ldb, beta, c, ldc);                                   \
  }

extern "C" {
DEFINE_LEVEL_3(double, dgemm_, dtrsm_, dtrmm_, dsyrk_, dsyr2k_)
DEFINE_LEVEL_3(Complex, zgemm_, ztrsm_, ztrmm_, zherk_, zher2k_)
}
