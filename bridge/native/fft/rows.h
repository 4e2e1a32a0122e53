// Transforms as many rows at once as a vector has lanes.
#pragma once
#include "loops/vector.h"
#include "pocketfft.h"

namespace pocket = pocketfft::detail;
using pocket::cmplx;

enum Transform { FORWARD, BACKWARD, FROM_REAL, TO_REAL };

// Making a plan takes about as long as using it once, so the latest are kept.
template <class Plan> struct Plans {
  enum { COUNT = 8, MOST_KEPT_LENGTH = 1 << 18 };
  static inline Plan *latest[COUNT];

  static Plan &of(size_t length) {
    int place = 0;
    while (place < COUNT - 1 && !(latest[place] && latest[place]->length() == length)) place++;
    if (latest[place] && latest[place]->length() != length) delete latest[place], latest[place] = nullptr;
    std::rotate(latest, latest + place, latest + place + 1);
    return *(latest[0] ? latest[0] : latest[0] = new Plan(length));
  }

  static void trim() {
    size_t total = 0;
    for (Plan *&plan : latest)
      if (plan && total + plan->length() > MOST_KEPT_LENGTH) delete plan, plan = nullptr;
      else if (plan) total += plan->length();
  }
};

template <class T> struct Rows {
  char *data;
  Py_ssize_t row_step, step, length;

  // Lanes beyond the last row repeat it.
  struct Group {
    char *rows[LANES<T>];
    Py_ssize_t step;

    Vector<T> real(Py_ssize_t index, int part = 0) const {
      Vector<T> lanes = splat(((T *)(rows[0] + index * step))[part]);
      UNROLL for (int lane = 1; lane < LANES<T>; lane++) lanes[lane] = ((T *)(rows[lane] + index * step))[part];
      return lanes;
    }

    void set_real(Py_ssize_t index, Vector<T> lanes, int part = 0) const {
      UNROLL for (int lane = 0; lane < LANES<T>; lane++) ((T *)(rows[lane] + index * step))[part] = lanes[lane];
    }

    cmplx<Vector<T>> complex(Py_ssize_t index) const {
      if constexpr (LANES<T> > 2) return {real(index, 0), real(index, 1)};
      else {
        Doubles x = load<T>(rows[0] + index * step), y = load<T>(rows[1] + index * step);
        return {__builtin_shufflevector(x, y, 0, 2), __builtin_shufflevector(x, y, 1, 3)};
      }
    }

    void set_complex(Py_ssize_t index, Vector<T> real, Vector<T> imag) const {
      if constexpr (LANES<T> > 2) set_real(index, real, 0), set_real(index, imag, 1);
      else store(rows[0] + index * step, __builtin_shufflevector(real, imag, 0, 2)), store(rows[1] + index * step, __builtin_shufflevector(real, imag, 1, 3));
    }
  };

  Group group(Py_ssize_t first, Py_ssize_t count) const {
    Group group = {.step = step};
    UNROLL for (int lane = 0; lane < LANES<T>; lane++) group.rows[lane] = data + min(first + lane, count - 1) * row_step;
    return group;
  }
};

// `work` has room for n complex vectors. A short input counts as padded with zeros.
template <class T, Transform KIND>
HOT void transform_group(typename Rows<T>::Group from, Py_ssize_t given, typename Rows<T>::Group to, Py_ssize_t n, T factor, Vector<T> *work) {
  typedef Vector<T> V;
  V scale = splat(factor);
  // pocketfft packs a real row's spectrum as its first number, and then the parts of the others.
  cmplx<V> *pairs = (cmplx<V> *)(work + (KIND >= FROM_REAL));
  Py_ssize_t i = 0, whole_pairs = (n - 1) / 2;
  if constexpr (KIND == FROM_REAL) {
    for (; i < min(given, n); i++) work[i] = from.real(i);
    for (; i < n; i++) work[i] = V{};
    Plans<pocket::pocketfft_r<T>>::of(n).exec(work, 1, true);
    to.set_complex(0, work[0] * scale, V{});
    for (i = 0; i < whole_pairs; i++) to.set_complex(i + 1, pairs[i].r * scale, pairs[i].i * scale);
    if (n % 2 == 0) to.set_complex(n / 2, work[n - 1] * scale, V{});
  } else if constexpr (KIND == TO_REAL) {
    for (; i < min(given - 1, whole_pairs); i++) pairs[i] = from.complex(i + 1);
    for (i = 2 * i + 1; i < n; i++) work[i] = V{};
    work[0] = from.real(0);
    if (n % 2 == 0 && n / 2 < given) work[n - 1] = from.real(n / 2);
    Plans<pocket::pocketfft_r<T>>::of(n).exec(work, 1, false);
    for (i = 0; i < n; i++) to.set_real(i, work[i] * scale);
  } else {
    for (; i < min(given, n); i++) pairs[i] = from.complex(i);
    for (; i < n; i++) pairs[i] = {V{}, V{}};
    Plans<pocket::pocketfft_c<T>>::of(n).exec(pairs, 1, KIND == FORWARD);
    for (i = 0; i < n; i++) to.set_complex(i, pairs[i].r * scale, pairs[i].i * scale);
  }
}

template <class T, Transform KIND> void transform_rows(const Rows<T> &from, const Rows<T> &to, Py_ssize_t count, Py_ssize_t n, T factor) {
  pocket::arr<Vector<T>> work(2 * n);
  for (Py_ssize_t first = 0; first < count; first += LANES<T>)
    transform_group<T, KIND>(from.group(first, count), from.length, to.group(first, count), n, factor, work.data());
}
