// BLAS's level 2, on full, banded and packed matrices.
#pragma once
#include "drivers.h"

// The part of each column that is stored. `column(col)[row]` is an element.
template <class T> struct Columns {
  T *data;
  int rows, cols, above, below, pitch, bend = 0;

  T *column(int col) const { return data + col * pitch + (bend ? bend * (col * (col + 1) / 2) : 0); }
  int top(int col) const { return max(0, col - above); }
  int bottom(int col) const { return min(rows, col + below + 1); }
  // Of a triangle's column, without the diagonal.
  bool is_lower() const { return !above; }
  int first(int col) const { return is_lower() ? col + 1 : top(col); }
  int count(int col) const { return bottom(col) - top(col) - 1; }
};

// For complex numbers, the four products of their parts are summed apart and joined at the end.
template <class T> HOT T dot(const char *operation, const T *x, const T *y, int count) {
  typedef typename Lanes<Part<T>>::Register Register;
  enum { COUNT = Lanes<T>::COUNT };
  Register straight[4] = {}, crossed[4] = {};
  auto add = [&](int v, int i) {
    Register left = *(const Register *)(x + i), right = *(const Register *)(y + i);
    straight[v] += left * right;
    if constexpr (IS_COMPLEX<T>) crossed[v] += left * exchanged(right);
  };
  int i = 0;
  for (; i + 4 * COUNT <= count; i += 4 * COUNT) UNROLL for (int v = 0; v < 4; v++) add(v, i + v * COUNT);
  _Pragma("clang loop unroll(disable)") for (; i + COUNT <= count; i += COUNT) add(0, i);
  auto total = [](Register *sums) { return Lanes<T>::sum({(sums[0] + sums[1]) + (sums[2] + sums[3])}); };
  bool conjugates = is_letter(operation, 'C');
  T sum = total(straight);
  if constexpr (IS_COMPLEX<T>) {
    Part<T> sign = conjugates ? -1 : 1;
    T mixed = total(crossed);
    sum = T(real(sum) - sign * imaginary(sum), real(mixed) + sign * imaginary(mixed));
  }
  _Pragma("clang loop vectorize(disable) unroll(disable)") for (; i < count; i++) sum = sum + (conjugates ? conjugate(x[i]) : x[i]) * y[i];
  return sum;
}

// Here OpenBLAS does skip a zero.
template <class T> HOT void axpy(T *y, T factor, const T *x, int count) {
  if (!is_zero(factor)) add_multiple(y, factor, x, count);
}

template <class T> INLINE T quotient(T x, T divisor) {
  if constexpr (IS_COMPLEX<T>) return x * reciprocal(divisor);
  else return x / divisor;
}

// x = op(t)⁻¹·x if it `solves`, and else op(t)·x.
template <class T> void apply_by_columns(bool solves, Columns<T> t, const char *operation, bool is_unit, T *x) {
  bool is_plain = is_letter(operation, 'N');
  for (int i = 0; i < t.cols; i++) {
    int col = (t.is_lower() == is_plain) == solves ? i : t.cols - 1 - i, first = t.first(col), count = t.count(col);
    const T *column = t.column(col);
    T own = x[col], sum = is_plain ? T(0) : dot(operation, column + first, x + first, count);
    if (solves) own = own - sum;
    if (!is_unit) {
      T diagonal = is_letter(operation, 'C') ? conjugate(column[col]) : column[col];
      own = solves ? quotient(own, diagonal) : own * diagonal;
    }
    if (is_plain) axpy(x + first, solves ? T(0) - own : x[col], column + first, count);
    x[col] = solves || is_plain ? own : own + sum;
  }
}

// The same for a full matrix, most of which goes to the product kernels.
template <class T> void apply_to_vector(bool solves, Matrix<T> t, bool is_lower, const char *operation, bool is_unit, T *x) {
  int side = t.rows;
  if (side <= 2 * EXPANDED_SIDE)
    return apply_by_columns(solves, Columns<T>{t.data, side, side, is_lower ? 0 : side, is_lower ? side : 0, t.across}, operation, is_unit, x);
  Halves<T> halves(operand(t.data, t.across, side, side, operation), is_lower == is_letter(operation, 'N'), vector(x, side, 1));
  auto apply = [&](Matrix<T> part, Matrix<T> b) {
    apply_to_vector(solves, operand(part.data, t.across, b.rows, b.rows), is_lower, operation, is_unit, b.data);
  };
  solves ? apply(halves.leading, halves.b_leading) : apply(halves.trailing, halves.b_trailing);
  gemm(T(solves ? -1 : 1), halves.between, halves.b_leading, T(1), halves.b_trailing);
  solves ? apply(halves.trailing, halves.b_trailing) : apply(halves.leading, halves.b_leading);
}

enum Storage { FULL, BANDED, PACKED };

// What a driver is given, where it has that. A vector's pointer is to its first element, whatever its step.
template <class T> struct Given {
  int m, n, above, below;
  T alpha, *a;
  int pitch;
  Matrix<T> x, y;

  Columns<T> triangle(Storage storage, const char *uplo) const {
    bool is_lower = is_letter(uplo, 'L');
    int width = storage == BANDED ? above : n, over = is_lower ? 0 : width, under = width - over;
    if (storage == PACKED) return {a, n, n, over, under, is_lower ? n : 0, is_lower ? -1 : 1};
    return storage == BANDED ? Columns<T>{a + over, n, n, over, under, pitch - 1} : Columns<T>{a, n, n, over, under, pitch};
  }

  // Short columns gain nothing.
  bool is_worth(const Hook *hook, Storage storage) const { return pays(hook, min(n, storage == BANDED ? above + below : n) >= hook->min_size); }
};

// Runs `work` on dense vectors, which are copies if need be.
template <class T, class Work> INLINE bool with_dense(Matrix<T> x, Matrix<T> y, bool writes_y, Work work) {
  auto copy = [](Matrix<T> from, Matrix<T> to) {
    for (int row = 0; from.data != to.data && row < from.rows; row++) to.at(row, 0) = from.at(row, 0);
  };
  bool are_dense = x.down == 1 && y.down == 1;
  T *room = are_dense ? nullptr : (T *)malloc((x.rows + y.rows) * sizeof(T));
  if (!are_dense && !room) return false;
  Matrix<T> dense_x = vector(x.down == 1 ? x.data : room, x.rows, 1), dense_y = vector(y.down == 1 ? y.data : room + x.rows, y.rows, 1);
  copy(x, dense_x), copy(y, dense_y);
  work(dense_x.data, dense_y.data);
  if (writes_y) copy(dense_y, y);
  return free(room), true;
}

// gemv and gbmv, after beta.
template <class T> bool general_product(const Hook *hook, Storage storage, Given<T> given) {
  const char *operation = options_of(hook);
  bool is_plain = is_letter(operation, 'N');
  given.x.rows = is_plain ? given.n : given.m, given.y.rows = is_plain ? given.m : given.n;
  if (storage == FULL) {
    // OpenBLAS adds up a few float32 columns as fast.
    int least_cols = is_plain && sizeof(T) == 4 ? 32 : 16;
    if (!pays(hook, 2 * given.m >= hook->min_size && given.n >= least_cols && 2.0 * given.m * given.n >= hook->min_size * hook->min_size)) return false;
    return gemm(given.alpha, operand(given.a, given.pitch, given.y.rows, given.x.rows, operation), given.x, T(1), given.y), true;
  }
  Columns<T> a = {given.a + given.above, given.m, given.n, given.above, given.below, given.pitch - 1};
  return given.is_worth(hook, storage) && with_dense(given.x, given.y, true, [&](T *x, T *y) {
    for (int col = 0; col < min(a.cols, a.rows + a.above); col++) {
      int top = a.top(col), count = a.bottom(col) - top;
      if (is_plain) axpy(y + top, given.alpha * x[col], a.column(col) + top, count);
      else y[col] = y[col] + given.alpha * dot(operation, a.column(col) + top, x + top, count);
    }
  });
}

// symv, sbmv and spmv, or their Hermitian kin, after beta.
template <class T> bool hermitian_product(const Hook *hook, Storage storage, Given<T> given) {
  Columns<T> a = given.triangle(storage, options_of(hook));
  return given.is_worth(hook, storage) && with_dense(given.x, given.y, true, [&](T *x, T *y) {
    if (storage == FULL) return add_hermitian_product(given.alpha, operand(a.data, a.pitch, a.rows, a.cols), a.is_lower(), x, y);
    for (int col = 0; col < a.cols; col++) {
      int first = a.first(col);
      T factor = given.alpha * x[col], sum = T(real(a.column(col)[col])) * x[col];
      both_ways<T, 1>(vector(a.column(col) + first, a.count(col), 1), &factor, x + first, y + first, &sum);
      y[col] = y[col] + given.alpha * sum;
    }
  });
}

// trmv, tbmv and tpmv, or those that solve. Their one vector is `y`.
template <bool SOLVES, class T> bool triangular_product(const Hook *hook, Storage storage, Given<T> given) {
  const char *uplo = options_of(hook), *operation = uplo + 1;
  Columns<T> t = given.triangle(storage, uplo);
  bool is_unit = is_letter(uplo + 2, 'U');
  return given.is_worth(hook, storage) && with_dense(given.x, given.y, true, [&](T *, T *x) {
    if (storage == FULL) apply_to_vector(SOLVES, operand(t.data, t.pitch, t.rows, t.cols), t.is_lower(), operation, is_unit, x);
    else apply_by_columns(SOLVES, t, operation, is_unit, x);
  });
}

// syr, spr, syr2 and spr2, or their Hermitian kin.
template <class T> bool rank_update(const Hook *hook, Storage storage, Given<T> given) {
  Columns<T> a = given.triangle(storage, options_of(hook));
  return given.is_worth(hook, storage) && with_dense(given.x, given.y, false, [&](T *x, T *y) {
    for (int col = 0; col < a.cols; col++) {
      int top = a.top(col), count = a.bottom(col) - top;
      T *column = a.column(col);
      axpy(column + top, given.alpha * conjugate((y ? y : x)[col]), x + top, count);
      if (y) axpy(column + top, conjugate(given.alpha * x[col]), y + top, count);
      column[col] = real(column[col]);
    }
  });
}

// A driver's parameters, a letter each: m and n, u and l for the diagonals above and below, * for alpha's
// real part, a and its pitch p, x and its step s, y and its step t, and _ for one that is of no use.
// For complex numbers, an & after the * is alpha's imaginary part.
template <int LENGTH> struct Parameters {
  char letters[LENGTH] = {};
  int count = 0;

  constexpr Parameters(const char (&given)[LENGTH], bool is_complex) {
    for (char letter : given)
      if (letter && (is_complex || letter != '&')) letters[count++] = letter;
  }
};

template <class T, auto PARAMETERS, int DRIVERS, Storage STORAGE, bool KERNEL(const Hook *, Storage, Given<T>), class Result = int,
          class = std::make_integer_sequence<int, PARAMETERS.count>>
struct OnVectors;
template <class T, auto PARAMETERS, int DRIVERS, Storage STORAGE, bool KERNEL(const Hook *, Storage, Given<T>), class Result, int... PLACES>
struct OnVectors<T, PARAMETERS, DRIVERS, STORAGE, KERNEL, Result, std::integer_sequence<int, PLACES...>> {
  enum { COUNT = DRIVERS };
  template <int PLACE> static constexpr char LETTER = PARAMETERS.letters[PLACE];
  template <int PLACE> using Value = std::conditional_t<LETTER<PLACE> == '*' || LETTER<PLACE> == '&', Part<T>, int>;
  typedef Result Signature(Value<PLACES>...);

  static bool run(const Hook *hook, Value<PLACES>... values) {
    auto named = [&]<class V>(char letter, V otherwise) { return ((LETTER<PLACES> == letter ? void(otherwise = values) : void()), ..., otherwise); };
    int n = named('n', 0);
    auto vector_of = [&](char letter, char step) { return Matrix<T>{(T *)named(letter, 0), named(letter, 0) ? n : 0, 1, named(step, 1), 0}; };
    Part<T> alpha[] = {named('*', Part<T>()), named('&', Part<T>())};
    return KERNEL(hook, STORAGE, {named('m', n), n, named('u', 0), named('l', 0), *(T *)alpha, (T *)named('a', 0), named('p', 0),
                                  vector_of('x', 's'), vector_of('y', 't')});
  }
};
