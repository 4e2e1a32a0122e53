// Every kind of number is sorted as signed integer keys that have the same order.
extern "C" {
#include "sort.h"
}

#include "radix.h"

namespace {

// A one-to-one map, so that no bit of a value is lost. NaN comes last.
template <class Key> struct Encoding {
  typedef __make_unsigned(Key) Word;
  enum { BITS = 8 * sizeof(Key) };
  static constexpr Word SIGN = Word(1) << (BITS - 1), NANS = (Word(1) << (BITS == 32 ? 23 : 52)) - 1;
  // A negative float's magnitude is flipped, and a rotation brings the negative NaNs to the top.
  Word flipped, rotation;

  Encoding(char kind) : flipped(kind == 'f' ? ~SIGN : 0), rotation(kind == 'f' ? NANS : kind == 'u' ? SIGN : 0) {}
  Key flip(Key x) const { return x ^ (x >> (BITS - 1) & flipped); }
  Key key_of(Key bits) const { return flip(bits) - rotation; }
  Key bits_of(Key key) const { return flip(key + rotation); }

  bool is_zero_or_nan(Key bits) const { return (bits & ~SIGN) - 1 >= ~SIGN - NANS; }

  // The same for both zeros, and for all NaNs.
  Key rank_of(Key bits) const {
    Word magnitude = bits & flipped;
    return key_of(flipped && !magnitude ? 0 : magnitude > ~SIGN - NANS ? ~SIGN : bits);
  }
};

template <class Key> struct Lane {
  char *data;
  Py_ssize_t count, step;
  Key &operator[](Py_ssize_t i) const { return *(Key *)(data + i * step); }
};

template <class Key> HOT void encode(Key *keys, Lane<Key> lane, Encoding<Key> code) {
  if (keys == (Key *)lane.data) for (Py_ssize_t i = 0; i < lane.count; i++) keys[i] = code.key_of(keys[i]);
  else for (Py_ssize_t i = 0; i < lane.count; i++) keys[i] = code.key_of(lane[i]);
}

template <class Key> HOT void decode(Key *keys, Lane<Key> lane, Encoding<Key> code) {
  if (keys == (Key *)lane.data) for (Py_ssize_t i = 0; i < lane.count; i++) keys[i] = code.bits_of(keys[i]);
  else for (Py_ssize_t i = 0; i < lane.count; i++) lane[i] = code.bits_of(keys[i]);
}

template <class Key> void order_values(Key *keys, Lane<Key> lane, Encoding<Key> code, const Sorting &sorting) {
  encode(keys, lane, code);
  if (!sorting.rank_count) sort_keys(keys, lane.count);
  for (Py_ssize_t i = 0, done = 0; i < sorting.rank_count; done = sorting.ranks[i++] + 1)
    if (sorting.ranks[i] >= done) select_key(keys + done, lane.count - done, sorting.ranks[i] - done);
  decode(keys, lane, code);
}

// Floats that tie but differ in their bits are zeros or NaNs. A stable sort notes those in the order
// in which they come, zeros from the start of `noted` and NaNs from its end, and writes them back so.
template <class Key> struct Ties {
  Key *noted;
  Py_ssize_t zeros = 0, nans = 0;

  __attribute__((noinline)) void note(Lane<Key> lane, Encoding<Key> code) {
    for (Py_ssize_t i = 0; i < lane.count; i++)
      if (Key bits = lane[i]; code.is_zero_or_nan(bits)) noted[bits & ~code.SIGN ? lane.count - ++nans : zeros++] = bits;
  }

  void restore(Lane<Key> sorted, Encoding<Key> code) const {
    Py_ssize_t first = 0;
    for (Py_ssize_t end = sorted.count; zeros && first < end;) {
      Py_ssize_t middle = first + (end - first) / 2;
      if (code.rank_of(sorted[middle]) < code.rank_of(0)) first = middle + 1;
      else end = middle;
    }
    for (Py_ssize_t i = 0; i < zeros; i++) sorted[first + i] = noted[i];
    for (Py_ssize_t i = 0; i < nans; i++) sorted[sorted.count - nans + i] = noted[sorted.count - 1 - i];
  }
};

// Each position goes into the low bits of its key, which also makes the order stable. A 64-bit key
// gives up those bits, so runs that tie in all the others are sorted again by them.
template <class Key> HOT void order_positions(int64_t *keys, Lane<Key> lane, Encoding<Key> code, Lane<int32_t> positions) {
  int64_t low = (int64_t(1) << (32 - __builtin_clz(lane.count))) - 1;
  for (Py_ssize_t i = 0; i < lane.count; i++)
    keys[i] = (int64_t(code.rank_of(lane[i])) << (64 - code.BITS) & ~low) | i;
  sort_keys(keys, lane.count);
  for (Py_ssize_t first = 0, end; sizeof(Key) == 8 && first < lane.count; first = end) {
    for (end = first + 1; end < lane.count && !((keys[end] ^ keys[first]) & ~low);) end++;
    if (end - first == 1) continue;
    bool is_sorted = true;
    for (Py_ssize_t i = first; i < end; i++) {
      keys[i] = (code.rank_of(lane[keys[i] & low]) & low) << 32 | (keys[i] & low);
      is_sorted &= i == first || keys[i - 1] < keys[i];
    }
    if (!is_sorted) sort_keys(keys + first, end - first);
  }
  for (Py_ssize_t i = 0; i < lane.count; i++) positions[i] = keys[i] & low;
}

// NumPy's sorts are quick on such data: their branches are predicted, and the stable one merges runs.
template <class Key> bool seems_ordered(Lane<Key> lane, Encoding<Key> code) {
  int samples = min(lane.count - 1, 64), rises = 0, falls = 0;
  for (int sample = 0; sample < samples; sample++) {
    Py_ssize_t i = int64_t(sample) * (lane.count - 1) / samples;
    Key here = code.key_of(lane[i]), next = code.key_of(lane[i + 1]);
    rises += here < next, falls += here > next;
  }
  return min(rises, falls) <= (rises + falls) / 8;
}

Py_ssize_t offset_of_lane(const Array *array, int axis, Py_ssize_t number) {
  Py_ssize_t offset = 0;
  for (int other = array->ndim - 1; other >= 0; other--) {
    if (other == axis) continue;
    offset += number % array->shape[other] * array->strides[other];
    number /= array->shape[other];
  }
  return offset;
}

template <class Key> bool sort_all(const Sorting &sorting, Encoding<Key> code) {
  const Array *array = sorting.array, *positions = sorting.positions;
  Py_ssize_t axis = sorting.axis, count = array->shape[axis], step = array->strides[axis], lanes = 1;
  bool is_aligned = uintptr_t(array->data) % sizeof(Key) == 0;
  for (int other = 0; other < array->ndim; other++) {
    if (other != axis) lanes *= array->shape[other];
    is_aligned &= array->strides[other] % sizeof(Key) == 0;
  }
  bool is_narrow = sizeof(Key) == 4 && !positions && !sorting.is_stable;
  if (!lanes || (!is_narrow && seems_ordered(Lane<Key>{array->data, count, step}, code))) return false;
  bool is_in_place = !positions && step == sizeof(Key) && is_aligned;
  void *room = is_in_place ? nullptr : calloc(count, positions ? sizeof(int64_t) : sizeof(Key));
  bool keeps_ties = sorting.is_stable && code.flipped && !positions;
  Key *noted = keeps_ties ? (Key *)malloc(count * sizeof(Key)) : nullptr;
  if ((!is_in_place && !room) || (keeps_ties && !noted)) return free(room), free(noted), false;
  for (Py_ssize_t number = 0; number < lanes; number++) {
    Lane<Key> lane = {array->data + offset_of_lane(array, axis, number), count, step};
    Ties<Key> ties = {noted};
    if (keeps_ties) ties.note(lane, code);
    if (!positions) order_values((Key *)(is_in_place ? lane.data : room), lane, code, sorting);
    else order_positions((int64_t *)room, lane, code,
                         {positions->data + offset_of_lane(positions, axis, number), count, positions->strides[axis]});
    ties.restore(lane, code);
  }
  free(room), free(noted);
  return true;
}

}  // namespace

bool sort_lanes(const Sorting *sorting, char kind, int itemsize) {
  return itemsize == 4 ? sort_all<int32_t>(*sorting, kind) : sort_all<int64_t>(*sorting, kind);
}
