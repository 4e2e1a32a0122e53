// The rows that index arrays or a mask select, as runs of their offsets in bytes.
#pragma once
#include "arrays.h"

enum { RUN = 512, MAX_INDEX_ARRAYS = 4 };

template <class T> HOT bool is_within(const T *indices, Py_ssize_t count, int32_t length) {
  typedef __typeof__(T() + 0) Wide;
  __make_unsigned(Wide) limit = length, shift = T(-1) < 0 ? limit : 0, is_outside = 0;
  for (Py_ssize_t i = 0; i < count; i++) is_outside |= Wide(indices[i]) + shift >= limit + shift;
  return !is_outside;
}

template <class T> HOT void add_offsets(int32_t *__restrict offsets, const T *indices, int count, int32_t length, int32_t step, int32_t keep) {
  for (int i = 0; i < count; i++) {
    int32_t index = indices[i];
    offsets[i] = (offsets[i] & keep) + uint32_t(index + (index >> 31 & length)) * step;
  }
}

INLINE uint32_t truths_of_16(const char *at) { return wasm_i8x16_bitmask(wasm_i8x16_ne(wasm_v128_load(at), v128_t{})); }

struct Census {
  Py_ssize_t trues, runs;
};

HOT Census census_of(const char *mask, Py_ssize_t count) {
  Census census = {};
  Py_ssize_t i = 0;
  for (uint64_t last = 0; i + 64 <= count; i += 64) {
    uint64_t bits = 0;
    UNROLL for (int part = 0; part < 64; part += 16) bits |= uint64_t(truths_of_16(mask + i + part)) << part;
    census.trues += __builtin_popcountll(bits), census.runs += __builtin_popcountll(bits & ~(bits << 1 | last));
    last = bits >> 63;
  }
  for (; i < count; i++) census.trues += mask[i] != 0, census.runs += mask[i] != 0;
  return census;
}

// For each four truths, the places of the true ones.
struct Places {
  int32_t of[16][4] = {};
  constexpr Places() {
    for (int bits = 0; bits < 16; bits++)
      for (int place = 0, count = 0; place < 4; place++)
        if (bits >> place & 1) of[bits][count++] = place;
  }
};

// Returns the end of what it wrote. It may write three more.
HOT int32_t *true_offsets(int32_t *offsets, const char *mask, int count, int32_t first, int32_t step) {
  static constexpr Places PLACES;
  int i = 0;
  for (; i + 16 <= count; i += 16)
    if (uint32_t bits = truths_of_16(mask + i))
      UNROLL for (int part = 0; part < 16; part += 4) {
        int four = bits >> part & 15;
        *(Ints *)offsets = first + (*(const Ints *)PLACES.of[four] + (i + part)) * step;
        offsets += __builtin_popcount(four);
      }
  for (; i < count; i++) *offsets = first + i * step, offsets += mask[i] != 0;
  return offsets;
}

struct Selection {
  // The axes that it selects along.
  const Py_ssize_t *lengths, *steps;
  int axes;
  const Array *keys[MAX_INDEX_ARRAYS];
  bool is_mask, has_axes_after;
  Py_ssize_t count;
  // A mask's axes, merged into rows.
  Py_ssize_t width, step, row_step;

  bool read_indices(PyObject *const *given, int how_many) {
    if ((axes = how_many) > MAX_INDEX_ARRAYS) return false;
    Shape shape;
    for (int axis = 0; axis < axes; axis++) {
      const Array *key = keys[axis] = as_array(given[axis]);
      if (!key || !key->ndim || !is_dense(key)) return false;
      if (!axis) shape.add(key->shape, key->ndim), count = size_of(key);
      auto is_valid = [&]<class T>(T) { return is_within((const T *)key->data, count, lengths[axis]); };
      if (!shape.is_that_of(key) || !with_integer_type(key, is_valid)) return false;
    }
    return is_mask = false, true;
  }

  bool read_mask(const Array *mask) {
    Shape shape;
    if (!(axes = mask->ndim) || !shape.add(lengths, axes) || !shape.is_that_of(mask) || !is_dense(mask)) return false;
    int outer = axes - 1;
    width = lengths[outer], step = steps[outer];
    while (outer && steps[outer - 1] == width * step) width *= lengths[--outer];
    if (outer > 1 || (outer && width < 64)) return false;
    Census census = census_of(mask->data, size_of(mask));
    keys[0] = mask, is_mask = true, count = census.trues, row_step = steps[0];
    // NumPy copies a long run at once, unless the mask leaves axes over.
    return census.trues <= 24 * (int64_t)census.runs || has_axes_after;
  }

  bool add_shape_to(Shape &shape) const { return is_mask ? shape.add(&count, 1) : shape.add(keys[0]->shape, keys[0]->ndim); }

  // Calls visit(offsets, count, how many came before).
  template <class Visit> void each_run(Visit visit) const {
    int32_t offsets[RUN + 4];
    Py_ssize_t done = 0;
    for (int run; !is_mask && (run = min(count - done, RUN)); done += run) {
      for (int axis = 0; axis < axes; axis++)
        with_integer_type(keys[axis], [&]<class T>(T) {
          return add_offsets(offsets, (const T *)keys[axis]->data + done, run, lengths[axis], steps[axis], -!!axis), true;
        });
      visit(offsets, run, done);
    }
    for (Py_ssize_t row = 0; done < count; row++)
      for (Py_ssize_t at = 0; at < width; at += RUN) {
        const char *mask = keys[0]->data + row * width + at;
        int run = true_offsets(offsets, mask, min(width - at, RUN), row * row_step + at * step, step) - offsets;
        if (run) visit(offsets, run, done), done += run;
      }
  }
};
