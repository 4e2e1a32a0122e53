// Sorts long runs of keys by their leading bits. With 128-bit vectors that beats a quicksort, which
// is left with the short runs, and with the keys that tie in all of those bits.
#pragma once
#include <stdlib.h>
#include <string.h>

#include "vqsort.h"

enum { DIGIT_BITS = 11, DIGITS = 3, BUCKETS = 1 << DIGIT_BITS, MIN_RADIX_COUNT = 2 * BUCKETS, RADIX_BLOCK = 1 << 14 };

template <class Key> struct Prefix {
  typedef __make_unsigned(Key) Word;
  Word least;
  int dropped;

  Word of(Key key) const { return (Word(key) - least) >> dropped; }
  uint32_t digit(Key key, int place) const { return of(key) >> place * DIGIT_BITS & (BUCKETS - 1); }
};

// A 64-bit key's prefix starts at the first bit in which any two differ.
template <class Key> HOT Prefix<Key> prefix_for(const Key *keys, intptr_t count) {
  if (sizeof(Key) == 4) return {1u << 31, 0};
  Key least = keys[0], most = keys[0];
  _Pragma("clang loop vectorize(disable)") for (intptr_t i = 0; i < count; i++)
    least = keys[i] < least ? keys[i] : least, most = keys[i] > most ? keys[i] : most;
  int bits = 64 - __builtin_clzll((uint64_t(most) - least) | 1);
  return {typename Prefix<Key>::Word(least), bits - min(bits, DIGITS * DIGIT_BITS)};
}

template <class Key> HOT void count_digits(const Key *keys, int count, Prefix<Key> prefix, uint32_t (*counts)[BUCKETS]) {
  for (int i = 0; i < count; i++) {
    Key key = keys[i];
    UNROLL for (int place = 0; place < DIGITS; place++) counts[place][prefix.digit(key, place)]++;
  }
}

template <class Key> HOT void distribute(const Key *keys, int count, Prefix<Key> prefix, int place, Key **next) {
  for (int i = 0; i < count; i++) {
    Key key = keys[i];
    *next[prefix.digit(key, place)]++ = key;
  }
}

template <class Key> HOT void sort_ties(Key *keys, intptr_t count, Prefix<Key> prefix) {
  for (intptr_t first = 0, end; first < count; first = end) {
    for (end = first + 1; end < count && prefix.of(keys[end]) == prefix.of(keys[first]);) end++;
    if (end - first > 1) quicksort(keys + first, end - first);
  }
}

template <class Key> void sort_keys(Key *keys, intptr_t count) {
  Key *spare = count < MIN_RADIX_COUNT ? nullptr : (Key *)malloc(count * sizeof(Key)), *from = keys;
  if (!spare) return quicksort(keys, count);
  Prefix<Key> prefix = prefix_for(keys, count);
  static uint32_t counts[DIGITS][BUCKETS];
  static Key *next[BUCKETS];
  memset(counts, 0, sizeof counts);
  for (intptr_t done = 0; done < count; done += RADIX_BLOCK)
    count_digits(keys + done, min(RADIX_BLOCK, count - done), prefix, counts);
  for (int place = 0; place < DIGITS; place++) {
    if (counts[place][prefix.digit(from[0], place)] == uint32_t(count)) continue;
    Key *to = from == keys ? spare : keys, *end = to;
    for (int digit = 0; digit < BUCKETS; digit++) next[digit] = end, end += counts[place][digit];
    for (intptr_t done = 0; done < count; done += RADIX_BLOCK)
      distribute(from + done, min(RADIX_BLOCK, count - done), prefix, place, next);
    from = to;
  }
  if (from != keys) memcpy(keys, from, count * sizeof(Key));
  free(spare);
  if (prefix.dropped) sort_ties(keys, count, prefix);
}
