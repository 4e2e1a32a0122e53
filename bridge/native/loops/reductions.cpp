// Sums, extremes and their positions, each exactly as NumPy has it.
#include "exact.h"

namespace {

template <class T> INLINE T element(const char *at, Py_ssize_t index, Py_ssize_t step) {
  return *(const T *)(at + index * step);
}

template <class T, bool IS_DENSE> INLINE Vector<T> vector_at(const char *at, Py_ssize_t index, Py_ssize_t step) {
  return IS_DENSE ? load<T>(at + index * sizeof(T)) : gather<T>(at + index * step, step);
}

// NumPy halves a run until it is this short, and then keeps eight running sums.
enum { PAIRWISE_BLOCK = 128, RUNNING_SUMS = 8 };

template <class T> INLINE T sum_in_order(T sum, const char *at, Py_ssize_t first, Py_ssize_t end, Py_ssize_t step) {
  _Pragma("clang loop vectorize(disable) unroll(disable)")
  for (Py_ssize_t i = first; i < end; i++) sum += element<T>(at, i, step);
  return sum;
}

template <class T> INLINE T short_pairwise_sum(const char *at, Py_ssize_t count, Py_ssize_t step) {
  auto pair = [&](int i) { return element<T>(at, i, step) + element<T>(at, i + 1, step); };
  return sum_in_order((pair(0) + pair(2)) + (pair(4) + pair(6)), at, RUNNING_SUMS, count, step);
}

template <class T, bool IS_DENSE> HOT T pairwise_sum(const char *at, Py_ssize_t count, Py_ssize_t step) {
  if (count > PAIRWISE_BLOCK) {
    Py_ssize_t half = count / 2 & -RUNNING_SUMS;
    T first = pairwise_sum<T, IS_DENSE>(at, half, step);
    return first + pairwise_sum<T, IS_DENSE>(at + half * step, count - half, step);
  }
  enum { VECTORS = RUNNING_SUMS / LANES<T> };
  Vector<T> sums[VECTORS];
  UNROLL for (int v = 0; v < VECTORS; v++) sums[v] = vector_at<T, IS_DENSE>(at, v * LANES<T>, step);
  Py_ssize_t whole = count & -RUNNING_SUMS;
  for (Py_ssize_t i = RUNNING_SUMS; i < whole; i += RUNNING_SUMS)
    UNROLL for (int v = 0; v < VECTORS; v++) sums[v] += vector_at<T, IS_DENSE>(at, i + v * LANES<T>, step);
  auto pair = [&](int i) { return sums[i / LANES<T>][i % LANES<T>] + sums[i / LANES<T>][i % LANES<T> + 1]; };
  return sum_in_order((pair(0) + pair(2)) + (pair(4) + pair(6)), at, whole, count, step);
}

template <class T> HOT T wrapping_sum(const T *terms, Py_ssize_t count) {
  __make_unsigned(T) sum = 0;
  _Pragma("clang loop interleave_count(4)") for (Py_ssize_t i = 0; i < count; i++) sum += terms[i];
  return sum;
}

template <class T> requires(__is_integral(T)) INLINE Outcome reduce(Add, T *total, const char *at, Py_ssize_t count, Py_ssize_t step) {
  if (count < 32) return *total = sum_in_order<__make_unsigned(T)>(*total, at, 0, count, step), REDUCED;
  if (step != sizeof(T)) return PASSED;
  for (Py_ssize_t done = 0; done < count; done += 8192) *total += wrapping_sum((const T *)at + done, min(count - done, 8192));
  return REDUCED;
}

// Whether any of at least 16 bytes is 0, or else whether any is not.
template <bool SEEKS_ZERO> HOT bool has_byte(const char *at, Py_ssize_t count) {
  auto merged = [](auto x, auto y) { return SEEKS_ZERO ? smaller(x, y) : x | y; };
  auto has = [](auto x) { return SEEKS_ZERO ? !wasm_i8x16_all_true((v128_t)x) : any(x); };
  Vector<uint8_t> seen = load<uint8_t>(at + count - 16);
  Py_ssize_t i = 0;
  for (; i + 128 <= count && !has(seen); i += 128) {
    Vector<uint8_t> run = load<uint8_t>(at + i);
    UNROLL for (int v = 1; v < 8; v++) run = merged(run, load<uint8_t>(at + i + 16 * v));
    seen = merged(seen, run);
  }
  for (; i + 16 <= count && !has(seen); i += 16) seen = merged(seen, load<uint8_t>(at + i));
  return has(seen);
}

template <class Op> requires(Op::COMPARES) INLINE Outcome reduce(Op, uint8_t *total, const char *at, Py_ssize_t count, Py_ssize_t step) {
  constexpr bool IS_ALL = __is_same(Op, And);
  if (count < 16 || step != 1) return PASSED;
  if (!*total != IS_ALL) *total = has_byte<IS_ALL>(at, count) != IS_ALL;
  return REDUCED;
}

template <class T> requires(!__is_integral(T)) INLINE Outcome reduce(Add, T *total, const char *at, Py_ssize_t count, Py_ssize_t step) {
  if (count < RUNNING_SUMS) *total += sum_in_order(T(-0.0), at, 0, count, step);
  else if (count < 2 * RUNNING_SUMS) *total += short_pairwise_sum<T>(at, count, step);
  else if (step == sizeof(T)) *total += pairwise_sum<T, true>(at, count, step);
  else *total += pairwise_sum<T, false>(at, count, step);
  return REDUCED;
}

template <class Op, class V> INLINE V better(V x, V y) { return __is_same(Op, Maximum) ? larger(x, y) : smaller(x, y); }

// Of at least a vector's worth of elements. It is NaN if any of them is.
template <class Op, class T, bool IS_DENSE> HOT T extreme_of(const char *at, Py_ssize_t count, Py_ssize_t step) {
  Vector<T> last = vector_at<T, IS_DENSE>(at, count - LANES<T>, step), best[4] = {last, last, last, last};
  // A sum is the cheaper sign of NaN, though two infinities give it too.
  Vector<T> sums[2] = {last, last};
  Py_ssize_t i = 0;
  for (; i + 4 * LANES<T> <= count; i += 4 * LANES<T>) {
    Vector<T> x[4];
    UNROLL for (int v = 0; v < 4; v++) best[v] = better<Op>(best[v], x[v] = vector_at<T, IS_DENSE>(at, i + v * LANES<T>, step));
    sums[0] += x[0] + x[1], sums[1] += x[2] + x[3];
  }
  for (; i + LANES<T> < count; i += LANES<T>) {
    Vector<T> x = vector_at<T, IS_DENSE>(at, i, step);
    best[0] = better<Op>(best[0], x), sums[0] += x;
  }
  for (i = 0; any((sums[0] != sums[0]) | (sums[1] != sums[1])) && i < count; i++)
    if (T x = element<T>(at, i, step); x != x) return x;
  Vector<T> all = better<Op>(better<Op>(best[0], best[1]), better<Op>(best[2], best[3])), first = all;
  UNROLL for (int lane = 1; lane < LANES<T>; lane++) first = better<Op>(first, splat(all[lane]));
  return first[0];
}

template <class T> HOT bool has_bits(T value, const char *at, Py_ssize_t count, Py_ssize_t step) {
  typedef __typeof__((Vector<T>{} == 0)[0]) Word;
  Word wanted = __builtin_bit_cast(Word, value), found = 0;
  if (step == sizeof(T)) for (Py_ssize_t i = 0; i < count; i++) found |= ((const Word *)at)[i] == wanted;
  else for (Py_ssize_t i = 0; i < count; i++) found |= element<Word>(at, i, step) == wanted;
  return found;
}

// Short enough that a function is optimised during one long reduction, and that argmax can read it again.
template <class T> constexpr int RUN = 128 * LANES<T>;

// Calls visit(first, extreme) for runs that together cover the elements, until that returns false.
template <class Op, class T, class Visit>
INLINE void each_extreme(const char *at, Py_ssize_t count, Py_ssize_t step, Visit visit) {
  for (Py_ssize_t first = 0, length; first < count; first += length) {
    length = count - first < 2 * RUN<T> ? count - first : RUN<T>;
    const char *run = at + first * step;
    if (!visit(first, step == sizeof(T) ? extreme_of<Op, T, true>(run, length, step) : extreme_of<Op, T, false>(run, length, step)))
      return;
  }
}

template <class Op, class T> HOT Outcome reduce_long_run(T *total, const char *at, Py_ssize_t count, Py_ssize_t step) {
  Vector<T> best = splat(*total);
  each_extreme<Op, T>(at, count, step, [&](Py_ssize_t, T x) { return best = Op::apply(best, splat(x)), x == x; });
  // Which of two zeros wins depends on the order in which NumPy meets them.
  if (__is_floating_point(T) && best[0] == 0 && has_bits<T>(-best[0], at, count, step)) return PASSED;
  *total = best[0];
  return REDUCED;
}

template <class T, class Op> requires(__is_same(Op, Maximum) || __is_same(Op, Minimum))
INLINE Outcome reduce(Op, T *total, const char *at, Py_ssize_t count, Py_ssize_t step) {
  if (count >= (__is_floating_point(T) ? 8 : 32)) return sizeof(T) < 4 && step != sizeof(T) ? PASSED : reduce_long_run<Op>(total, at, count, step);
  auto lone = [](T x) {
    if constexpr (__is_integral(T)) return Lone<T>{x};
    else return splat(x);
  };
  auto best = lone(*total);
  _Pragma("clang loop vectorize(disable) unroll(disable)")
  for (Py_ssize_t i = 0; i < count; i++) best = Op::apply(best, lone(element<T>(at, i, step)));
  *total = best[0];
  return REDUCED;
}

// One loop serves both families. Along an outer axis, NumPy reduces by updating a row in place.
template <class Op, class T>
Outcome map_or_reduce(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  uint32_t families = simply_on ?: current_rules.families;
  bool updates = data[0] == data[2], may_reduce = families & REDUCTIONS;
  if (updates && !steps[0] && !steps[2] && sizes[0] > 1)
    return may_reduce ? reduce(Op{}, (T *)data[0], data[1], sizes[0], steps[1]) : PASSED;
  if (!(families & ELEMENTWISE) && !(updates && may_reduce)) return PASSED;
  return Mapping<Op, T>::run(hook, data, sizes[0], steps);
}

template <class Op, class T> INLINE bool beats(T x, T best) { return !(__is_same(Op, Maximum) ? x <= best : x >= best); }

template <class Op, class T> HOT Py_ssize_t position_in_long_run(const T *values, Py_ssize_t count) {
  Py_ssize_t position = 0;
  T best = values[0];
  each_extreme<Op, T>((const char *)values, count, sizeof(T), [&](Py_ssize_t first, T x) {
    if (beats<Op>(x, best)) best = x, position = first;
    return x == x;
  });
  auto matches = [&](int v) {
    Vector<T> x = load<T>((const char *)(values + position) + 16 * v);
    return __is_same(Op, Maximum) ? ~(x < best) : ~(x > best);
  };
  while (best == best && position + 4 * LANES<T> <= count && !any(matches(0) | matches(1) | matches(2) | matches(3))) position += 4 * LANES<T>;
  while (best == best && position + LANES<T> <= count && !any(matches(0))) position += LANES<T>;
  while (values[position] != best && values[position] == values[position]) position++;
  return position;
}

// The first NaN, or else the first of the extreme values.
template <class Op, class T> Py_ssize_t position_of(const char *at, Py_ssize_t count) {
  const T *values = (const T *)at;
  if (count >= 24) return position_in_long_run<Op>(values, count);
  Py_ssize_t position = 0;
  T best = values[0];
  for (Py_ssize_t i = 1; i < count && best == best; i++)
    if (beats<Op>(values[i], best)) best = values[position = i];
  return position;
}

}  // namespace

extern const Kernel reduction_kernels[] = {
    FOR_REALS(InlinedLoop, "add", map_or_reduce, Add),
    FOR_REALS(InlinedLoop, "maximum", map_or_reduce, Maximum),
    FOR_REALS(InlinedLoop, "minimum", map_or_reduce, Minimum),
    FOR_REALS(InlinedFinder, "argmax", position_of, Maximum),
    FOR_REALS(InlinedFinder, "argmin", position_of, Minimum),
    FOR_BOOL(InlinedLoop, "logical_and", map_or_reduce, And),
    FOR_BOOL(InlinedLoop, "bitwise_and", map_or_reduce, And),
    FOR_BOOL(InlinedLoop, "multiply", map_or_reduce, And),
    FOR_BOOL(InlinedLoop, "minimum", map_or_reduce, And),
    FOR_BOOL(InlinedLoop, "logical_or", map_or_reduce, Or),
    FOR_BOOL(InlinedLoop, "bitwise_or", map_or_reduce, Or),
    FOR_BOOL(InlinedLoop, "add", map_or_reduce, Or),
    FOR_BOOL(InlinedLoop, "maximum", map_or_reduce, Or),
    {},
};
