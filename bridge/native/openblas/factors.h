// LU and Cholesky, and what uses their factors. OpenBLAS has its own, which call no other driver.
//
// Whether a nearly singular matrix counts as singular depends on rounding, and ours is not OpenBLAS's.
// So at the first pivot that could be nothing but rounding error, it gets the matrix back as it was.
#pragma once
#include "matrices.h"

// The columns of an LU, and the side of a triangle, that are not halved again.
enum { ELIMINATED_COLS = 8, UNBLOCKED_SIDE = 16 };

// Gives false, with `a` as it was, unless that is finite and `work` gives true. With `uplo`, it has only that triangle.
template <class T, class Work> INLINE bool attempt(Matrix<T> a, const char *uplo, Work work) {
  Room<T> room(uplo ? size_t(a.rows) * (a.rows + 1) / 2 : size_t(a.rows) * a.cols);
  auto keep = [&](bool restores) {
    T *kept = room.data;
    for (int col = 0; col < a.cols; col++) {
      int top = uplo && is_letter(uplo, 'L') ? col : 0, count = uplo && is_letter(uplo, 'U') ? col + 1 : a.rows - top;
      __builtin_memcpy((void *)(restores ? &a.at(top, col) : kept), restores ? kept : &a.at(top, col), count * sizeof(T));
      if (!is_finite(kept, count)) return false;
      kept += count;
    }
    return true;
  };
  return room.data && keep(false) && (work() || !keep(true));
}

template <class T> HOT Part<T> largest_magnitude(const T *x, int count) {
  Part<T> largest = 0;
  int i = 0;
  if constexpr (!IS_COMPLEX<T>) {
    typedef typename Lanes<T>::Register Register;
    Register most[2] = {};
    for (; i + 2 * Lanes<T>::COUNT <= count; i += 2 * Lanes<T>::COUNT)
      UNROLL for (int v = 0; v < 2; v++) {
        Register next = __builtin_elementwise_abs(((const Register *)(x + i))[v]);
        most[v] = most[v] < next ? next : most[v];
      }
    for (T lane : __builtin_bit_cast(std::array<T, 2 * Lanes<T>::COUNT>, most)) largest = largest < lane ? lane : largest;
  }
  _Pragma("clang loop vectorize(disable)") for (; i < count; i++)
    if (magnitude(x[i]) > largest) largest = magnitude(x[i]);
  return largest;
}

// Whether its reciprocal is an ordinary number too.
template <class R> INLINE bool is_tame(R size) { return size > (sizeof(R) == 8 ? 1e-290 : 1e-30) && size < (sizeof(R) == 8 ? 1e290 : 1e30); }

// Swaps rows [first, end) with those that `pivots` names from 1, in this order or its reverse.
template <class T> HOT void swap_in_column(T *column, const int *pivots, int first, int end, bool reverses) {
  for (int i = first; i < end; i++) {
    int row = reverses ? first + end - 1 - i : i;
    std::swap(column[row], column[pivots[row] - 1]);
  }
}

template <class T> void permute(Matrix<T> b, const int *pivots, int first, int end, bool reverses = false) {
  for (int col = 0; col < b.cols; col++) swap_in_column(&b.at(0, col), pivots, first, end, reverses);
}

template <class T> struct Elimination {
  Matrix<T> a;
  int *pivots;

  Matrix<T> columns(int first, int count) const { return a.block(0, first, a.rows, count); }

  // Applies the factored columns [first, middle) to the `count` after them, as far as row `middle`.
  Matrix<T> solved(int first, int middle, int count) const {
    Matrix<T> upper = a.block(first, middle, middle - first, count);
    permute(columns(middle, count), pivots, first, middle);
    solve_triangular(a.block(first, first, upper.rows, upper.rows), true, true, upper);
    return upper;
  }

  bool eliminate(int first, int end) const {
    for (int col = first; col < end; col++) {
      T *column = &a.at(0, col);
      Part<T> size = largest_magnitude(column + col, a.rows - col);
      if (!is_tame(size) || size <= noise_for<T>(min(a.rows, a.cols)) * largest_magnitude(column, col)) return false;
      int row = col;
      while (magnitude(column[row]) != size) row++;
      pivots[col] = row + 1;
      permute(columns(first, end - first), pivots, col, col + 1);
      scale(a.block(col + 1, col, a.rows - col - 1, 1), reciprocal(column[col]));
      for (int later = col + 1; later < end; later++) axpy(&a.at(col + 1, later), T(0) - a.at(col, later), column + col + 1, a.rows - col - 1);
    }
    return true;
  }

  bool factor(int first, int count) const {
    if (count <= ELIMINATED_COLS) return eliminate(first, first + count);
    int half = half_of(count), middle = first + half, rest = count - half, under = a.rows - middle;
    if (!factor(first, half)) return false;
    gemm(T(-1), a.block(middle, first, under, half), solved(first, middle, rest), T(1), a.block(middle, middle, under, rest));
    return factor(middle, rest) && (permute(columns(first, half), pivots, middle, middle + rest), true);
  }
};

template <class T> bool factor_lu(const Hook *hook, int m, int n, T *data, int pitch, int *pivots) {
  int side = min(m, n);
  if (side < 1 || pitch < m || !pays(hook, side >= hook->min_size)) return false;
  Elimination<T> elimination = {operand(data, pitch, m, n), pivots};
  if (!attempt(elimination.columns(0, side), nullptr, [&] { return elimination.factor(0, side); })) return false;
  if (n > side) elimination.solved(0, side, n - side);
  return true;
}

template <class T> void solve_with_lu(const char *operation, Matrix<T> lu, const int *pivots, Matrix<T> b) {
  bool is_plain = is_letter(operation, 'N');
  if (is_plain) permute(b, pivots, 0, b.rows);
  substitute(lu, is_plain, operation, is_plain, b);
  substitute(lu, !is_plain, operation, !is_plain, b);
  if (!is_plain) permute(b, pivots, 0, b.rows, true);
}

// These two have no driver that can be reached, so they stand for LAPACK's own entries.
template <class T> struct Getrf {
  enum { COUNT = 3 };
  typedef int Signature(int *, int *, T *, int *, int *, int *);
  static bool run(const Hook *hook, int *m, int *n, T *a, int *lda, int *pivots, int *info) {
    return factor_lu(hook, *m, *n, a, *lda, pivots) && (*info = 0, true);
  }
};

template <class T> struct Gesv {
  enum { COUNT = 2 };
  typedef int Signature(int *, int *, T *, int *, int *, T *, int *, int *);
  static bool run(const Hook *hook, int *n, int *count, T *a, int *lda, int *pivots, T *b, int *ldb, int *info) {
    if (*count < 1 || *ldb < *n || !factor_lu(hook, *n, *n, a, *lda, pivots)) return false;
    solve_with_lu("N", operand(a, *lda, *n, *n), pivots, operand(b, *ldb, *n, *count));
    return *info = 0, true;
  }
};

template <class T> bool getrs(const Hook *hook, const Block<T> &given) {
  if (!has_work(hook, given.m, given.n)) return false;
  solve_with_lu(options_of(hook), operand(given.a, given.lda, given.m, given.m), (int *)given.c, operand(given.b, given.ldb, given.m, given.n));
  return true;
}

// A routine that works on one triangle in place. An upper one is seen transposed, and so as lower.
template <class T> struct InPlace {
  const Hook *hook;
  Matrix<T> whole;

  InPlace(const Hook *hook, const Block<T> &given)
      : hook(hook), whole(operand(given.a, given.lda, given.n, given.n, is_letter(options_of(hook), 'L') ? "N" : "T")) {}

  bool is_large() const { return pays(hook, whole.rows >= hook->min_size); }

  // OpenBLAS's own code is as good on a small block. Gives its `info`.
  int hand_over(Matrix<T> block) const {
    Block<T> given = {.a = block.data, .n = block.rows, .lda = max(block.down, block.across)};
    return ((typename OnMatrices<T, 0, nullptr>::Signature *)hook->saved)(&given, nullptr, nullptr, (T *)room_for_square, (T *)room_aside, 0);
  }

  static Halves<T> halves_of(Matrix<T> a) { return Halves<T>(a, true, a); }

  // `diagonal` is that of the matrix as it was given.
  bool cholesky(Matrix<T> a, const Part<T> *diagonal) const {
    if (a.rows <= UNBLOCKED_SIDE) {
      bool is_sound = !hand_over(a);
      for (int i = 0; i < a.rows; i++) {
        Part<T> pivot = real(a.at(i, i)) * real(a.at(i, i));
        is_sound &= is_tame(pivot) && pivot > noise_for<T>(whole.rows) * diagonal[i];
      }
      return is_sound;
    }
    Halves<T> halves = halves_of(a);
    if (!cholesky(halves.leading, diagonal)) return false;
    solve_triangular(halves.leading.adjoint().transposed(), true, false, halves.between.transposed());
    Update<T>{T(-1), T(1), halves.between, halves.between}.on_triangle(halves.trailing, true);
    return cholesky(halves.trailing, diagonal + halves.leading.rows);
  }

  void invert(Matrix<T> a, bool is_unit) const {
    if (a.rows <= UNBLOCKED_SIDE) return void(hand_over(a));
    Halves<T> halves = halves_of(a);
    scale(halves.between, T(-1));
    solve_triangular(halves.trailing, true, is_unit, halves.between);
    solve_triangular(halves.leading.transposed(), false, is_unit, halves.between.transposed());
    invert(halves.leading, is_unit), invert(halves.trailing, is_unit);
  }

  // a = aᴴ·a
  void square(Matrix<T> a) const {
    if (a.rows <= UNBLOCKED_SIDE) return void(hand_over(a));
    Halves<T> halves = halves_of(a);
    square(halves.leading);
    Update<T>{T(1), T(1), halves.between.adjoint(), halves.between.adjoint()}.on_triangle(halves.leading, true);
    multiply_triangular(T(1), halves.trailing.adjoint(), false, false, halves.between);
    square(halves.trailing);
  }
};

template <class T> bool potrf(const Hook *hook, const Block<T> &given) {
  InPlace<T> routine(hook, given);
  if (!routine.is_large()) return false;
  Room<Part<T>> diagonal(given.n);
  for (int i = 0; diagonal.data && i < given.n; i++) diagonal.data[i] = real(routine.whole.at(i, i));
  return diagonal.data && attempt(operand(given.a, given.lda, given.n, given.n), options_of(hook), [&] { return routine.cholesky(routine.whole, diagonal.data); });
}

template <class T> bool trtri(const Hook *hook, const Block<T> &given) {
  InPlace<T> routine(hook, given);
  return routine.is_large() && (routine.invert(routine.whole, is_letter(options_of(hook) + 1, 'U')), true);
}

template <class T> bool lauum(const Hook *hook, const Block<T> &given) {
  InPlace<T> routine(hook, given);
  // LAPACK takes the diagonal for real in some places, and not in others.
  for (int i = 0; i < given.n; i++)
    if (imaginary(routine.whole.at(i, i))) return false;
  return routine.is_large() && attempt(operand(given.a, given.lda, given.n, given.n), options_of(hook), [&] { return routine.square(routine.whole), true; });
}
