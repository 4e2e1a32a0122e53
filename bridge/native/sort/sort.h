// Sorting along one axis of an array of 32- or 64-bit numbers.
#pragma once
#include "python.h"

enum { MAX_RANKS = 8 };

typedef struct {
  const Array *array;
  int axis;
  bool is_stable;
  // For a partition: the places that must be right, in rising order. With none, all must be.
  Py_ssize_t ranks[MAX_RANKS];
  int rank_count;
  // For argsort: a C-ordered array to fill, while `array` stays as it is.
  const Array *positions;
} Sorting;

// Returns false, with nothing done, if memory is short or NumPy would be as fast.
bool sort_lanes(const Sorting *sorting, char kind, int itemsize);
