// Products that skip the zeros of their right factor, as NumPy's own BLAS does. A GEMM cannot, and on
// a banded, triangular or otherwise sparse matrix those zeros are nearly all of its work.
#include <wasm_simd128.h>

#include "routines/level2.h"

namespace {

// For each term, the GEMM is about this many times as fast.
enum { GEMM_SPEED = 3 };

// The first row from `row` on in which this column is not zero, or its height.
template <class T> INLINE int next_nonzero(Matrix<T> column, int row) {
  enum { STEP = 4 * Lanes<T>::COUNT };
  if (row < column.rows && !is_zero(column.at(row, 0))) return row;
  for (; __builtin_abs(column.down) == 1 && row + STEP <= column.rows; row += STEP) {
    const Pair *run = (const Pair *)&column.at(column.down == 1 ? row : row + STEP - 1, 0);
    v128_t bits = {};
    UNROLL for (int v = 0; v < 4; v++) bits |= wasm_v128_load(run + v);
    if (wasm_v128_any_true(wasm_i64x2_shl(bits, 1))) break;
  }
  for (; __builtin_abs(column.down) != 1 && row + STEP <= column.rows; row += STEP) {
    v128_t bits = {};
    UNROLL for (int i = 0; i < STEP; i += Lanes<T>::COUNT) bits |= v128_t(load_two(&column.at(row + i, 0), column.down));
    if (wasm_v128_any_true(wasm_i64x2_shl(bits, 1))) break;
  }
  while (row < column.rows && is_zero(column.at(row, 0))) row++;
  return row;
}

template <class T> INLINE int count_in_column(Matrix<T> column, int limit) {
  enum { STEP = 2 * Lanes<T>::COUNT };
  int row = next_nonzero(column, 0), count = 0;
  if (row == column.rows || !limit) return row < column.rows;
  v128_t counts = {};
  for (; column.down == 1 && row + STEP <= column.rows; row += STEP)
    UNROLL for (int v = 0; v < 2; v++) {
      v128_t found = wasm_f64x2_ne(wasm_v128_load((const Pair *)(column.data + row) + v), v128_t{});
      counts -= Lanes<T>::COUNT == 2 ? found : found | wasm_i64x2_shuffle(found, found, 1, 0);
    }
  for (; row < column.rows && count <= limit; row++) count += !is_zero(column.at(row, 0));
  return count + counts[0] + (Lanes<T>::COUNT == 2 ? counts[2] : 0);
}

// x = t⁻¹·x. Returns how many of its elements are not zero.
template <class T> HOT int substitute(Matrix<T> t, bool is_lower, bool is_unit, T *x) {
  int side = t.rows, count = 0;
  Matrix<T> in_order = is_lower ? vector(x, side, 1) : vector(x, side, -1);
  for (int i = 0; (i = next_nonzero(in_order, i)) < side; i++, count++) {
    int row = is_lower ? i : side - 1 - i, first = is_lower ? row + 1 : 0;
    if (!is_unit) x[row] = reciprocal(t.at(row, row)) * x[row];
    add_multiple(x + first, T(0) - x[row], &t.at(first, row), side - 1 - i);
  }
  return count;
}

// Matrices are scanned along the axis whose elements are adjacent.
template <class T> INLINE bool is_scanned_by_rows(Matrix<T> b) { return b.cols > 1 && (b.down != 1 || b.rows == 1); }

}  // namespace

template <class T> int count_nonzeros(Matrix<T> b, int limit) {
  if (is_scanned_by_rows(b)) b = b.transposed();
  int count = 0;
  for (int col = 0; col < b.cols && count <= limit; col++) count += count_in_column(b.column(col), limit - count);
  return count;
}

template <class T> void add_sparse_product(T alpha, Matrix<T> a, Matrix<T> b, Matrix<T> c) {
  bool by_rows = is_scanned_by_rows(b);
  Matrix<T> lines = by_rows ? b.transposed() : b;
  for (int number = 0; number < lines.cols; number++) {
    Matrix<T> line = lines.column(number);
    for (int i = 0; (i = next_nonzero(line, i)) < line.rows; i++) {
      int k = by_rows ? number : i, col = by_rows ? i : number;
      T factor = alpha * line.value(i, 0);
      if (a.down == 1 && c.down == 1) add_multiple(&c.at(0, col), factor, &a.at(0, k), c.rows);
      else for (int row = 0; row < c.rows; row++) c.at(row, col) = c.at(row, col) + factor * a.at(row, k);
    }
  }
}

template <class T> bool multiply_if_sparse(T alpha, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c, T *a2, T *b2) {
  if (c.down != 1 && c.across == 1)
    return multiply_if_sparse(alpha, b.transposed(), a.transposed(), beta, c.transposed(), b2, a2);
  // With these NumPy's BLAS takes dot products, and skips nothing.
  if (a.down != 1 || a.is_conjugate) return false;
  int limit = b.rows * b.cols / GEMM_SPEED;
  int count = count_nonzeros(b, limit), count2 = b2 && count <= limit ? count_nonzeros(b.moved_to(b2), limit) : 0;
  if (count > limit || count2 > limit) return false;
  scale(c, beta);
  if (count) add_sparse_product(alpha, a, b, c);
  if (count2) add_sparse_product(alpha, a.moved_to(a2), b.moved_to(b2), c);
  return true;
}

template <class T> bool apply_triangle_if_sparse(bool solves, T alpha, Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  int side = t.rows, limit = side * side / (2 * GEMM_SPEED), count = 0;
  auto top = [&](int col) { return is_lower ? col + 1 : 0; };
  auto off_diagonal = [&](int col) { return t.block(top(col), col, is_lower ? side - 1 - col : col, 1); };
  for (int col = 0; col < side && count <= limit; col++) count += count_in_column(off_diagonal(col), limit - count);
  if (count > limit) return false;
  for (int i = 0; i < side; i++) {
    // A solution needs the other columns' new values, and a product their old ones.
    int col = is_lower == solves ? side - 1 - i : i;
    Matrix<T> terms = off_diagonal(col);
    if (!solves) scale(b.column(col), is_unit ? alpha : alpha * t.value(col, col));
    if (count) add_sparse_product(solves ? T(-1) : alpha, b.block(0, top(col), b.rows, terms.rows), terms, b.column(col));
    if (solves && !is_unit) scale(b.column(col), reciprocal(t.value(col, col)));
  }
  return true;
}

template <class T> int solve_while_sparse(Matrix<T> t, bool is_lower, bool is_unit, Matrix<T> b) {
  // Halving passes over the zeros once at each level, but skips them too. It wins from this share of terms.
  enum { SPARSE_SHARE = 8 };
  if (t.down != 1 || t.is_conjugate || b.down != 1) return 0;
  int col = 0;
  // A full column is allowed for, so a lone vector is always solved here.
  for (int allowance = t.rows; col < b.cols && allowance >= t.rows / 2; col++)
    allowance += t.rows / SPARSE_SHARE - substitute(t, is_lower, is_unit, &b.at(0, col));
  return col;
}

#define INSTANTIATE(T)                                                               \
  template int count_nonzeros(Matrix<T>, int);                                       \
  template void add_sparse_product(T, Matrix<T>, Matrix<T>, Matrix<T>);              \
  template bool multiply_if_sparse(T, Matrix<T>, Matrix<T>, T, Matrix<T>, T *, T *); \
  template bool apply_triangle_if_sparse(bool, T, Matrix<T>, bool, bool, Matrix<T>); \
  template int solve_while_sparse(Matrix<T>, bool, bool, Matrix<T>);
INSTANTIATE(double)
INSTANTIATE(Complex)
