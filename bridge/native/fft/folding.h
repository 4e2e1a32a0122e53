// One long transform as two passes over the short rows of a matrix, so that it too fills the lanes.
//
// Sample j·columns + c is at row j and column c. The columns are transformed, each number is turned
// by its place, and the rows are transformed. Frequency k + rows·c is then at row k and column c.
#pragma once
#include "rows.h"

// Those for a length, as a matrix of `rows`. A prime length has one row.
template <class T> struct Turns {
  size_t n, rows = 1;
  pocket::arr<cmplx<T>> factors;

  static size_t rows_for(size_t n) {
    size_t rows = 1;
    for (size_t divisor = 2; divisor * divisor <= n; divisor++)
      if (n % divisor == 0) rows = divisor;
    return rows;
  }

  explicit Turns(size_t n) : n(n), rows(rows_for(n)), factors(n) {
    pocket::sincos_2pibyn<T> circle(n);
    for (size_t k = 0, at = 0; k < rows; k++)
      for (size_t c = 0; c < n / rows; c++) factors[at++] = circle[k * c];
  }

  size_t length() const { return n; }
};

template <bool IS_FORWARD, class T> HOT void turn(cmplx<T> *values, const cmplx<T> *factors, Py_ssize_t count) {
  Py_ssize_t i = 0;
  for (; i + LANES<T> <= count; i += LANES<T>) {
    auto factor = load<Complex<T>>((const char *)(factors + i));
    if (IS_FORWARD) factor.imag = -factor.imag;
    store((char *)(values + i), load<Complex<T>>((const char *)(values + i)) * factor);
  }
  for (; i < count; i++) values[i] = values[i].template special_mul<IS_FORWARD>(factors[i]);
}

// Between the spectrum of a real signal, and the first rows of its matrix. Those hold half of the
// frequencies above n/2, which are the conjugates of the missing ones below.
template <bool GATHERS, class T> HOT void mirror(const Rows<T> &spectrum, cmplx<T> *column, Py_ssize_t first, Py_ssize_t count, Py_ssize_t step, Py_ssize_t n) {
  for (Py_ssize_t k = first; k < first + count; k++, column += step) {
    bool is_above = 2 * k > n;
    cmplx<T> *own = (cmplx<T> *)(spectrum.data + (is_above ? n - k : k) * spectrum.step), value = GATHERS ? *own : *column;
    *(GATHERS ? column : own) = {value.r, is_above ? -value.i : k && 2 * k != n ? value.i : 0};
  }
}

// Gives false, with nothing written, for values that are not finite. They would spread otherwise than in NumPy.
template <class T, Transform KIND> bool transform_folded(const Rows<T> &from, const Rows<T> &to, Py_ssize_t n, T factor) {
  constexpr Transform ALONG_ROWS = KIND == FORWARD || KIND == FROM_REAL ? FORWARD : BACKWARD;
  constexpr Py_ssize_t BYTES = sizeof(cmplx<T>);
  const Turns<T> &turns = Plans<Turns<T>>::of(n);
  Py_ssize_t rows = turns.rows, columns = n / rows, kept = KIND >= FROM_REAL ? rows / 2 + 1 : rows;
  // The gap keeps a column's numbers from sharing one set of the cache.
  Py_ssize_t pitch = columns + 64 / BYTES * (columns % 16 == 0);
  pocket::arr<cmplx<T>> matrix(kept * pitch);
  Rows<T> by_column = {(char *)matrix.data(), BYTES, pitch * BYTES, kept}, by_row = {by_column.data, pitch * BYTES, BYTES, columns};
  auto turn_all = [&] {
    for (Py_ssize_t k = 1; k < kept; k++) turn<ALONG_ROWS == FORWARD>(&matrix[k * pitch], &turns.factors[k * columns], columns);
  };
  auto mirror_all = [&]<bool GATHERS>(const Rows<T> &spectrum) {
    for (Py_ssize_t c = 0; c < columns; c++) mirror<GATHERS>(spectrum, &matrix[c], c * rows, kept, pitch, n);
  };
  auto is_finite = [&](Py_ssize_t count, Py_ssize_t step) {
    T zero = 0;
    for (Py_ssize_t i = 0; i < count; i++) zero += matrix[i * step].r * 0 + matrix[i * step].i * 0;
    return zero == 0;
  };
  if constexpr (KIND == TO_REAL) {
    mirror_all.template operator()<true>(from);
    transform_rows<T, BACKWARD>(by_row, by_row, kept, columns, 1);
    if (!is_finite(kept, pitch)) return false;
    turn_all();
    transform_rows<T, TO_REAL>(by_column, {to.data, to.step, columns * to.step, rows}, columns, rows, factor);
    return true;
  }
  transform_rows<T, KIND>({from.data, from.step, columns * from.step, rows}, by_column, columns, rows, 1);
  if (!is_finite(columns, 1)) return false;
  turn_all();
  transform_rows<T, ALONG_ROWS>(by_row, KIND == FROM_REAL ? by_row : Rows<T>{to.data, to.step, rows * to.step, columns}, kept, columns, factor);
  if (KIND == FROM_REAL) mirror_all.template operator()<false>(to);
  return true;
}
