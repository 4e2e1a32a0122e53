#include "vqsort.h"

// There is one thread, and a side module has no thread-local storage.
#define thread_local static
#define HWY_COMPILE_ONLY_STATIC
#include "hwy/contrib/sort/vqsort-inl.h"

// The seed of the pivots. It is fixed, so that a partition comes out the same on every run.
bool hwy::Fill16BytesSecure(void *bytes) { return __builtin_memcpy(bytes, "pivots of a sort", 16); }

namespace highway = hwy::HWY_NAMESPACE;

void quicksort(int32_t *keys, intptr_t count) { highway::VQSortStatic(keys, count, hwy::SortAscending()); }
void quicksort(int64_t *keys, intptr_t count) { highway::VQSortStatic(keys, count, hwy::SortAscending()); }

void select_key(int32_t *keys, intptr_t count, intptr_t rank) {
  highway::VQSelectStatic(keys, count, rank, hwy::SortAscending());
}

void select_key(int64_t *keys, intptr_t count, intptr_t rank) {
  highway::VQSelectStatic(keys, count, rank, hwy::SortAscending());
}
