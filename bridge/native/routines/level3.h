// BLAS's matrix-matrix routines. Each halves its triangle until nearly all the work is a GEMM.
#pragma once
#include "matrix.h"

// The side of the triangles that are not halved again.
enum { SOLVED_SIDE = 16, EXPANDED_SIDE = 64, UPDATED_SIDE = 32 };

// For one routine at a time, whatever its kind of number.
inline Complex room_for_square[EXPANDED_SIDE * EXPANDED_SIDE], room_aside[EXPANDED_SIDE * 256];

// Whole tiles of the GEMM.
INLINE int half_of(int side) { return (side / 2 + 7) & ~7; }

// Substitution on a few columns at a time, which are copied side by side so that they vectorise.
template <class T> HOT void solve_small(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  typedef typename Lanes<T>::Register Register;
  enum { WIDTH = 4 * Lanes<T>::COUNT };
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
    if constexpr (SKIPS_ZEROS)
      if (!count_nonzeros(given.block(0, first, side, min(WIDTH, b.cols - first)), 0)) continue;
    // Past the last column, that one is solved again.
    T *columns[WIDTH];
    UNROLL for (int i = 0; i < WIDTH; i++) columns[i] = &b.at(0, min(first + i, b.cols - 1));
    for (int row = 0; row < side; row++) {
      T gathered[WIDTH];
      UNROLL for (int i = 0; i < WIDTH; i++) gathered[i] = columns[i][row * b.down];
      Register line[4];
      __builtin_memcpy((void *)line, gathered, sizeof line);
      _Pragma("clang loop vectorize(disable)") for (int k = 0; k < row; k++)
        UNROLL for (int v = 0; v < 4; v++) line[v] = line[v] - factors[row][k] * ((Register *)solved[k])[v];
      UNROLL for (int v = 0; v < 4; v++) ((Register *)solved[row])[v] = factors[row][row] * line[v];
      UNROLL for (int i = 0; i < WIDTH; i++) columns[i][row * b.down] = solved[row][i];
    }
  }
}

// The triangle is filled out with zeros, and b is copied aside a part at a time.
template <class T> HOT void multiply_small(T alpha, Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  int side = t.rows, width = sizeof room_aside / sizeof(Complex) / side;
  Matrix<T> dense = operand((T *)room_for_square, side, side, side);
  for (int col = 0; col < side; col++)
    for (int row = 0; row < side; row++)
      dense.at(row, col) = row == col ? is_unit ? T(1) : t.value(row, col)
                           : (row > col) == is_lower ? t.value(row, col) : T(0);
  for (int first = 0; first < b.cols; first += width) {
    Matrix<T> part = b.block(0, first, side, min(width, b.cols - first));
    Matrix<T> lines = part.down == 1 ? part : part.transposed();
    Matrix<T> copy = operand((T *)room_aside, lines.rows, lines.rows, lines.cols);
    for (int col = 0; col < lines.cols; col++) __builtin_memcpy((void *)&copy.at(0, col), &lines.at(0, col), lines.rows * sizeof(T));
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

// b = t⁻¹·b, for a triangular t.
template <class T> void solve_triangular(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  int done = 0;
  if constexpr (SKIPS_ZEROS) done = solve_while_sparse(t, is_lower, is_unit, b);
  if (done < b.cols) solve_by_halves(t, is_lower, is_unit, b.block(0, done, b.rows, b.cols - done));
}

template <class T> void multiply_triangular(T alpha, Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  if (t.rows <= EXPANDED_SIDE) return multiply_small(alpha, t, is_lower, is_unit, b);
  Halves<T> halves(t, is_lower, b);
  multiply_triangular(alpha, halves.trailing, is_lower, is_unit, halves.b_trailing);
  gemm(alpha, halves.between, halves.b_leading, T(1), halves.b_trailing);
  multiply_triangular(alpha, halves.leading, is_lower, is_unit, halves.b_leading);
}

// trsm or trmm, with the triangle brought to the left. The options are their four letters.
template <bool SOLVES, class T> int triangular(const char options[4], int m, int n, T alpha, T *a, int lda, T *b, int ldb) {
  if (m <= 0 || n <= 0) return 0;
  const char *side = options, *uplo = options + 1, *operation = options + 2, *diagonal = options + 3;
  bool is_left = is_letter(side, 'L'), is_unit = is_letter(diagonal, 'U');
  bool is_lower = (is_letter(uplo, 'L') == is_letter(operation, 'N')) == is_left;
  Matrix<T> t = operand(a, lda, is_left ? m : n, is_left ? m : n, operation), x = operand(b, ldb, m, n);
  if (SOLVES) scale(x, alpha);
  if constexpr (SKIPS_ZEROS)
    if (!is_left && apply_triangle_if_sparse(SOLVES, SOLVES ? T(1) : alpha, t, !is_lower, is_unit, x)) return 0;
  if (!is_left) t = t.transposed(), x = x.transposed();
  if (SOLVES) solve_triangular(t, is_lower, is_unit, x);
  else multiply_triangular(alpha, t, is_lower, is_unit, x);
  return 0;
}

// c = alpha·a·bᴴ + beta·c, and if `is_mutual` also the adjoint of that term, on a triangle of c.
// Unless it `is_hermitian`, nothing is conjugated.
template <class T> struct Update {
  T alpha, beta;
  Matrix<T> a, b;
  bool is_mutual = false, is_hermitian = true;

  Matrix<T> turned(Matrix<T> x) const { return is_hermitian ? x.adjoint() : x.transposed(); }

  void apply(int row, int col, Matrix<T> c, T c_factor) const {
    Matrix<T> left = a.rows_from(row, c.rows), right = turned(b.rows_from(col, c.cols));
    Matrix<T> left2 = b.rows_from(row, c.rows), right2 = turned(a.rows_from(col, c.cols));
    T alpha2 = is_hermitian ? conjugate(alpha) : alpha;
    if (is_mutual && is_zero(alpha - alpha2) && a.down == b.down && a.across == b.across)
      return gemm(alpha, left, right, c_factor, c, left2.data, right2.data);
    gemm(alpha, left, right, c_factor, c);
    if (is_mutual) gemm(alpha2, left2, right2, T(1), c);
  }

  void on_triangle(Matrix<T> c, bool is_lower) const { on_triangle(c, is_lower, 0, c.rows); }

  void on_triangle(Matrix<T> c, bool is_lower, int first, int side) const {
    if (side > UPDATED_SIDE) {
      int half = half_of(side), middle = first + half, rest = side - half;
      if (is_lower) apply(middle, first, c.block(middle, first, rest, half), beta);
      else apply(first, middle, c.block(first, middle, half, rest), beta);
      on_triangle(c, is_lower, first, half);
      return on_triangle(c, is_lower, middle, rest);
    }
    Matrix<T> square = operand((T *)room_for_square, side, side, side), target = c.block(first, first, side, side);
    apply(first, first, square, T(0));
    for (int col = 0; col < side; col++) {
      if (is_hermitian) target.at(col, col) = real(target.at(col, col));
      for (int row = is_lower ? col : 0; row < (is_lower ? side : col + 1); row++)
        target.at(row, col) = square.at(row, col) + (is_zero(beta) ? T(0) : beta * target.at(row, col));
      if (is_hermitian) target.at(col, col) = real(target.at(col, col));
    }
  }
};

// The arguments of syr2k and her2k. For syrk and herk, `b` is null.
template <class T>
int update(const char *uplo, const char *operation, int n, int k, T alpha, T *a, int lda, T *b, int ldb, T beta, T *c, int ldc,
           bool is_hermitian = true) {
  Matrix<T> left = operand(a, lda, n, k, operation), right = b ? operand(b, ldb, n, k, operation) : left;
  Update<T>{alpha, beta, left, right, b != nullptr, is_hermitian}.on_triangle(operand(c, ldc, n, n), is_letter(uplo, 'L'));
  return 0;
}
