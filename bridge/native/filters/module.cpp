// The module of SciPy's correlations. bridge/patch/scipy/tiling.py plans them.
//
// The result is made a tile at a time. What a tile needs of the input is converted into a buffer, with the
// border filled in, so that each tap is a fixed distance. The terms are added in the order that is given.
#include <type_traits>

#include "loops/vector.h"

namespace {

// The values are those of Border and Terms in tiling.py.
enum Border { NEAREST, WRAP, REFLECT, MIRROR, CONSTANT };
enum Terms { SINGLE, SYMMETRIC, ANTISYMMETRIC, RUNNING_MEAN };
enum { BLOCK_VECTORS = 8 };

// The fields of Span in tiling.py. The last span is the one along which vectors lie.
struct Span {
  int32_t results, size, before, window, tile, pitch, step, out_step;
};

// Of the element that stands at this position, or -1 for the constant.
INLINE int32_t folded(int32_t position, int32_t size, Border border) {
  if (position >= 0 && position < size) return position;
  if (border == CONSTANT) return -1;
  if (border == NEAREST || size == 1) return position < 0 ? 0 : size - 1;
  int32_t period = border == WRAP ? size : border == REFLECT ? 2 * size : 2 * size - 2;
  position = (position % period + period) % period;
  return position < size ? position : period - position - (border == REFLECT);
}

// What WASM's compilers make of SciPy's casts. A negative number becomes an unsigned 0, unless it WRAPS.
template <class To, bool WRAPS, class From> INLINE To converted(From x) {
  if constexpr (!__is_integral(To) || __is_integral(From)) return To(x);
  else if constexpr (WRAPS && To(-1) > 0) return x > -1 ? converted<To, false>(x) : -converted<To, false>(-x);
  else if constexpr (sizeof(To) == 8) return To(-1) > 0 ? __builtin_wasm_trunc_saturate_u_i64_f64(x) : __builtin_wasm_trunc_saturate_s_i64_f64(x);
  else return To(-1) > 0 ? __builtin_wasm_trunc_saturate_u_i32_f64(x) : __builtin_wasm_trunc_saturate_s_i32_f64(x);
}

template <class T> struct FourOf {
  typedef T Type __attribute__((vector_size(4 * sizeof(T)), aligned(1), may_alias));
};
template <class T> using Four = typename FourOf<T>::Type;

// The same for four adjacent numbers, between double and a type of at most 32 bits.
template <class To, class From> INLINE void convert_four(char *to, const char *from) {
  if constexpr (sizeof(To) == 8) {
    auto pair = [](auto four) {
      if constexpr (__is_integral(From)) return (Doubles)wasm_f64x2_convert_low_i32x4((v128_t)four);
      else return low_half(four);
    };
    auto four = __builtin_convertvector(*(const Four<From> *)from, Four<std::conditional_t<__is_integral(From), int32_t, float>>);
    store(to, pair(four)), store(to + 16, pair(__builtin_shufflevector(four, four, 2, 3, 2, 3)));
  } else if constexpr (__is_integral(To)) {
    auto pair = [](Doubles x) { return To(-1) > 0 ? wasm_u32x4_trunc_sat_f64x2_zero((v128_t)x) : wasm_i32x4_trunc_sat_f64x2_zero((v128_t)x); };
    *(Four<To> *)to = __builtin_convertvector((Ints)wasm_i64x2_shuffle(pair(load<double>(from)), pair(load<double>(from + 16)), 0, 2), Four<To>);
  } else store(to, narrowed(load<double>(from), load<double>(from + 16)));
}

typedef void Copy(char *to, int32_t to_step, const char *from, int32_t from_step, int32_t count);
template <class To, class From, bool WRAPS = false> HOT void copy(char *to, int32_t to_step, const char *from, int32_t from_step, int32_t count) {
  constexpr bool HAS_VECTORS = !WRAPS && ((__is_same(To, double) && sizeof(From) < 8 && !__is_same(From, uint32_t)) || (__is_same(From, double) && sizeof(To) < 8));
  int32_t i = 0;
  if (to_step == sizeof(To) && from_step == sizeof(From)) {
    if constexpr (__is_same(To, From))
      for (; i + 8 <= count; i += 8) UNROLL for (int v = 0; v < 4; v++) store(to + 8 * i + 16 * v, load<To>(from + 8 * i + 16 * v));
    else if constexpr (HAS_VECTORS)
      for (; i + 4 <= count; i += 4) convert_four<To, From>(to + i * sizeof(To), from + i * sizeof(From));
  }
  _Pragma("clang loop vectorize(disable) unroll_count(4)") for (; i < count; i++)
    *(To *)(to + i * to_step) = converted<To, WRAPS>(*(const From *)(from + i * from_step));
}

// Integers are summed modulo 2⁶⁴ if the weights are integers too.
template <class T, bool READS> Copy *copier(const Array *array, bool wraps = false) {
  auto of = [&]<class Other>(Other) -> Copy * {
    constexpr bool MAY_WRAP = __is_unsigned(Other) && !__is_integral(T);
    return READS ? copy<T, Other> : wraps ? copy<Other, T, MAY_WRAP> : copy<Other, T>;
  };
  bool is_signed = array->descriptor->kind == 'i';
  int bytes = item_bytes(array);
  if constexpr (!__is_integral(T))
    if (array->descriptor->kind == 'f') return bytes == 4 ? of(float()) : of(double());
  if (bytes == 1) return is_signed ? of(int8_t()) : of(uint8_t());
  if (bytes == 2) return is_signed ? of(int16_t()) : of(uint16_t());
  if (bytes == 4) return is_signed ? of(int32_t()) : of(uint32_t());
  return is_signed ? of(int64_t()) : of(uint64_t());
}

// It works in whole blocks, so it reads and writes a little past `count`. Unless the terms are
// single, the first tap is the centre, and each other one stands for its mirror image too.
template <Terms TERMS, class T> HOT void add_terms(T *sums, const T *from, const int32_t *taps, const T *weights, int32_t tap_count, T start, int32_t count) {
  typedef Vector<T> V;
  for (int32_t i = 0; i < count; i += BLOCK_VECTORS * LANES<T>) {
    V totals[BLOCK_VECTORS];
    UNROLL for (int v = 0; v < BLOCK_VECTORS; v++) totals[v] = TERMS == SINGLE ? splat(start) : ((const V *)(from + i + taps[0]))[v] * weights[0];
    _Pragma("clang loop unroll(disable)") for (int32_t tap = TERMS != SINGLE; tap < tap_count; tap++) {
      const V *own = (const V *)(from + i + taps[tap]), *image = (const V *)(from + i + 2 * taps[0] - taps[tap]);
      V weight = splat(weights[tap]);
      UNROLL for (int v = 0; v < BLOCK_VECTORS; v++)
        totals[v] += (TERMS == SINGLE ? own[v] : TERMS == SYMMETRIC ? own[v] + image[v] : own[v] - image[v]) * weight;
    }
    UNROLL for (int v = 0; v < BLOCK_VECTORS; v++) ((V *)(sums + i))[v] = totals[v];
  }
}

// Moves each running sum on to the window that starts at `from`.
HOT void advance_means(double *means, double *sums, const double *from, Span along, bool is_first, int32_t count) {
  Doubles window = splat(double(along.window));
  for (int32_t i = 0; i < count; i += LANES<double>) {
    auto at = [&](int32_t place) { return *(const Doubles *)(from + i + place * along.pitch); };
    Doubles sum = {};
    if (is_first) for (int32_t place = 0; place < along.window; place++) sum += at(place);
    else sum = *(Doubles *)(sums + i) + (at(along.window - 1) - at(-1));
    *(Doubles *)(sums + i) = sum, *(Doubles *)(means + i) = sum / window;
  }
}

// The same where the window moves along the line itself.
HOT void means_along(double *means, const double *from, int32_t window, int32_t count) {
  double sum = 0;
  for (int32_t place = 0; place < window; place++) sum += from[place];
  for (int32_t i = 0; i < count; i += 2) {
    Doubles changes = *(const Doubles *)(from + i + window) - *(const Doubles *)(from + i);
    double next = sum + changes[0];
    *(Doubles *)(means + i) = Doubles{sum, next} / double(window);
    sum = next + changes[1];
  }
}

template <class T> struct Filter {
  const Span *spans;
  int32_t last;
  Border border;
  Terms terms;
  const int32_t *taps;
  const T *weights;
  int32_t tap_count;
  T constant, start, *buffer, *line, *running;
  Copy *read, *write;
  int32_t origin[NPY_MAXDIMS];

  int32_t extent(int32_t axis) const { return min(spans[axis].tile, spans[axis].results - origin[axis]); }

  // `from` is null within the constant border.
  void load(int32_t axis, T *to, const char *from) const {
    const Span &span = spans[axis];
    for (int32_t at = origin[axis] - span.before, end = at + extent(axis) + span.window - 1, run; at < end; at += run, to += run * span.pitch) {
      int32_t index = from ? folded(at, span.size, border) : -1;
      const char *source = index < 0 ? nullptr : from + index * span.step;
      run = axis == last && source && index == at ? min(end, span.size) - at : 1;
      if (axis < last) load(axis + 1, to, source);
      else if (source) read((char *)to, sizeof(T), source, span.step, run);
      else *to = constant;
    }
  }

  void emit(int32_t axis, const T *from, char *to, bool is_first) const {
    const Span &span = spans[axis];
    int32_t count = extent(axis);
    to += origin[axis] * span.out_step;
    for (int32_t i = 0; axis < last && i < count; i++) emit(axis + 1, from + i * span.pitch, to + i * span.out_step, !i);
    if (axis < last) return;
    // Whole blocks go straight into a result of the same type.
    int32_t done = write == copy<T, T> && span.out_step == sizeof(T) && terms != RUNNING_MEAN ? count & -(BLOCK_VECTORS * LANES<T>) : 0;
    if (done) fill((T *)to, from, is_first, done);
    if (done < count) fill(line, from + done, is_first, count - done), write(to + done * sizeof(T), span.out_step, (const char *)line, sizeof(T), count - done);
  }

  void fill(T *sums, const T *from, bool is_first, int32_t count) const {
    if (terms == SINGLE) add_terms<SINGLE>(sums, from, taps, weights, tap_count, start, count);
    else if constexpr (!__is_integral(T)) {
      if (terms != RUNNING_MEAN) (terms == SYMMETRIC ? add_terms<SYMMETRIC, T> : add_terms<ANTISYMMETRIC, T>)(sums, from, taps, weights, tap_count, start, count);
      else if (spans[last].window > 1) means_along(sums, from, spans[last].window, count);
      else advance_means(sums, running, from, spans[last - 1], is_first, count);
    }
  }

  void run(int32_t axis, const char *from, char *to) {
    if (axis > last) return load(0, buffer, from), emit(0, buffer, to, true);
    for (origin[axis] = 0; origin[axis] < spans[axis].results; origin[axis] += spans[axis].tile) run(axis + 1, from, to);
  }
};

struct Request {
  Array *input, *output, *spans, *taps, *weights, *numbers, *lines, *buffer;
  Border border;
  Terms terms;
  int wraps;
};

template <class T> void carry_out(const Request &asked) {
  const T *numbers = (const T *)asked.numbers->data;
  T *lines = (T *)asked.lines->data;
  Filter<T>{(const Span *)asked.spans->data, int32_t(asked.spans->shape[0] - 1), asked.border, asked.terms, (const int32_t *)asked.taps->data,
            (const T *)asked.weights->data, int32_t(asked.taps->shape[0]), numbers[0], numbers[1], (T *)asked.buffer->data, lines,
            lines + asked.lines->shape[1], copier<T, true>(asked.input), copier<T, false>(asked.output, asked.wraps)}
      .run(0, asked.input->data, asked.output->data);
}

// correlate(the fields of a Request). `numbers` has the border's constant, and what each sum starts from.
PyObject *correlate(PyObject *self, PyObject *args) {
  Request asked;
  if (!PyArg_ParseTuple(args, "OOOOOOOOiip", &asked.input, &asked.output, &asked.spans, &asked.taps, &asked.weights, &asked.numbers,
                        &asked.lines, &asked.buffer, &asked.border, &asked.terms, &asked.wraps))
    return nullptr;
  (asked.weights->descriptor->kind == 'f' ? carry_out<double> : carry_out<uint64_t>)(asked);
  return none();
}

}  // namespace

FUNCTION_OF_MODULE(correlate)
