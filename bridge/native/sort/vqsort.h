// Highway's vectorised quicksort, on signed integers.
#pragma once
#include <stdint.h>

void quicksort(int32_t *keys, intptr_t count);
void quicksort(int64_t *keys, intptr_t count);

// Puts the key of this rank in its place, with none larger before it and none smaller after it.
void select_key(int32_t *keys, intptr_t count, intptr_t rank);
void select_key(int64_t *keys, intptr_t count, intptr_t rank);
