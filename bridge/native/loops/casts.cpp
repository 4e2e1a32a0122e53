// Conversions between dense arrays of two dtypes. NumPy converts the values that are out of range,
// since its builds differ there, and some warn.
#include "inlined.h"

extern "C" {
#include "blas/half.h"
}

namespace {

enum class Bool : uint8_t {};
enum class Half : uint16_t {};
enum { WIDTH = 16, RUN = 8192 };

template <class T> constexpr bool IS_FLOAT = __is_floating_point(T);
template <class T> struct StoredAs { typedef T Type; };
template <> struct StoredAs<Bool> { typedef uint8_t Type; };
template <> struct StoredAs<Half> { typedef uint16_t Type; };
template <class T> struct ManyOf { typedef T Type __attribute__((vector_size(WIDTH * sizeof(T)), aligned(1), may_alias)); };
template <class T> using Many = typename ManyOf<typename StoredAs<T>::Type>::Type;

// Applies a function of vectors to each part of so many numbers.
template <class To, class From, class Function> INLINE Many<To> in_parts(Many<From> x, Function function) {
  Many<To> result;
  UNROLL for (size_t i = 0; i < sizeof x / 16; i++) ((v128_t *)&result)[i] = (v128_t)function(((Vector<From> *)&x)[i]);
  return result;
}

// As C would convert them. The compiler does that well for only some pairs.
template <class To, class From> INLINE Many<To> plainly(Many<From> x) {
  Many<To> result;
  const v128_t *from = (const v128_t *)&x;
  v128_t *to = (v128_t *)&result;
  constexpr bool IS_SIGNED = From(-1) < 0;
  if constexpr (!IS_FLOAT<From> && sizeof(From) < 4 && sizeof(To) > sizeof(From)) {
    typedef __typeof__(__builtin_choose_expr(sizeof(From) == 1, int16_t(), int32_t())) Wider;
    Many<Wider> wider;
    UNROLL for (size_t i = 0; i < sizeof x / 16; i++) {
      v128_t *pair = (v128_t *)&wider + 2 * i, part = from[i];
      if (sizeof(From) == 1 && IS_SIGNED) pair[0] = wasm_i16x8_extend_low_i8x16(part), pair[1] = wasm_i16x8_extend_high_i8x16(part);
      else if (sizeof(From) == 1) pair[0] = wasm_u16x8_extend_low_u8x16(part), pair[1] = wasm_u16x8_extend_high_u8x16(part);
      else if (IS_SIGNED) pair[0] = wasm_i32x4_extend_low_i16x8(part), pair[1] = wasm_i32x4_extend_high_i16x8(part);
      else pair[0] = wasm_u32x4_extend_low_u16x8(part), pair[1] = wasm_u32x4_extend_high_u16x8(part);
      __asm__("" : "+r"(pair[0]), "+r"(pair[1]));
    }
    return plainly<To, Wider>(wider);
  } else if constexpr (__is_same(From, double) && __is_same(To, float)) {
    UNROLL for (int i = 0; i < WIDTH / 4; i++) to[i] = (v128_t)narrowed((Doubles)from[2 * i], (Doubles)from[2 * i + 1]);
  } else if constexpr (!IS_FLOAT<From> && sizeof(From) == 8 && __is_same(To, double)) {
    // Each half becomes the low bits of a double, so that only their sum is rounded.
    constexpr double LOW = 0x1p52, HIGH = 0x1p84;
    UNROLL for (int i = 0; i < WIDTH / 2; i++) {
      Bits bits = (Bits)from[i] ^ constant_bits(uint64_t(IS_SIGNED) << 63);
      Doubles high = (Doubles)(bits >> 32 | (Bits)constant(HIGH)), low = (Doubles)((bits & constant_bits(~0u)) | (Bits)constant(LOW));
      to[i] = (v128_t)(high - constant(HIGH + LOW + IS_SIGNED * 0x1p63) + low);
    }
  } else result = __builtin_convertvector(x, Many<To>);
  return result;
}

// Adding a number whose last place is the result's rounds to that place, and leaves it in the low bits.
template <class T, class Word> INLINE auto rounded_to_half(Vector<T> x, v128_t &is_odd) {
  typedef Vector<Word> Words;
  constexpr int FRACTION = sizeof(T) == 4 ? 23 : 52, LOST = FRACTION - 10, BIAS = sizeof(T) == 4 ? 127 : 1023;
  Vector<T> size = absolute(x), place = (Vector<T>)((Words)size & (Words)opaque<T>(__builtin_inf()));
  place = larger(place, opaque<T>(0x1p-14));
  Vector<T> shift = place * opaque<T>(Word(1) << LOST), shifted = size + shift;
  is_odd |= (v128_t)(~(size < opaque<T>(65520)) | ((size < opaque<T>(0x1p-14)) & (shifted - shift != size)));
  Words exponent = ((Words)place >> FRACTION) - (BIAS - 14);
  return ((Words)shifted - (Words)shift + (exponent << 10)) | ((Words)x ^ (Words)size) >> (8 * sizeof(T) - 16);
}

template <class From, class To> INLINE Many<To> converted(Many<From> x, v128_t &is_odd) {
  if constexpr (__is_same(From, Bool)) return converted<uint8_t, To>(Many<uint8_t>(x != 0) & 1, is_odd);
  else if constexpr (__is_same(To, Bool)) return __builtin_convertvector(x != 0, Many<Bool>) & 1;
  else if constexpr (__is_same(From, Half)) {
    auto widen = [&](Ints halves) {
      Floats wide = (Floats)widen_halves((v128_t)halves);
      return is_odd |= (v128_t)(wide != wide) & -!__is_same(To, float), wide;
    };
    return converted<float, To>(in_parts<float, int32_t>(plainly<int32_t, uint16_t>(x), widen), is_odd);
  } else if constexpr (__is_same(To, Half)) {
    typedef __make_unsigned(__typeof__((x != 0)[0])) Word;
    return __builtin_convertvector(in_parts<Word, From>(x, [&](auto part) { return rounded_to_half<From, Word>(part, is_odd); }), Many<Half>);
  } else if constexpr (IS_FLOAT<From> && !IS_FLOAT<To>) {
    // Within what both the result and a float's own digits hold, adding this leaves the integer in the low bits.
    typedef __typeof__((x != 0)[0]) Word;
    constexpr From SHIFT = sizeof(From) == 4 ? 0x1.8p23 : 0x1.8p52, RANGE = 2.0 * (uint64_t(1) << (8 * sizeof(To) - 1));
    constexpr bool IS_SIGNED = To(-1) < 0, IS_SHORT = RANGE < SHIFT / 3 || sizeof(From) == 8;
    constexpr From LIMIT = __builtin_fmin(RANGE / (1 + IS_SIGNED), IS_SHORT ? SHIFT / 3 : 0x1p31);
    auto truncate = [&](Vector<From> part) {
      is_odd |= (v128_t) ~((part > opaque<From>(IS_SIGNED ? -LIMIT : -1)) & (part < opaque(LIMIT)));
      if constexpr (IS_SHORT) return (Vector<Word>)(__builtin_elementwise_trunc(part) + opaque(SHIFT)) - (Vector<Word>)opaque(SHIFT);
      else return (Vector<Word>)wasm_i32x4_trunc_sat_f32x4((v128_t)part);
    };
    return plainly<To, Word>(in_parts<Word, From>(x, truncate));
  } else return plainly<To, From>(x);
}

// Gives how many it converted before it met a value out of range. The count is a multiple of WIDTH.
template <class From, class To, bool ADDS_ZEROS = false> HOT Py_ssize_t convert_run(const char *from, char *to, Py_ssize_t count) {
  for (Py_ssize_t done = 0; done < count; done += WIDTH, from += sizeof(Many<From>)) {
    v128_t is_odd = {};
    Many<To> values = converted<From, To>(*(const Many<From> *)from, is_odd);
    if (IS_FLOAT<From> || __is_same(From, Half))
      if (any(is_odd)) return done;
    if constexpr (!ADDS_ZEROS) *(Many<To> *)to = values, to += sizeof values;
    else UNROLL for (size_t v = 0; v < sizeof values / 16; v++, to += 32) store(to, Complex<Vector<To>>{((Vector<To> *)&values)[v], {}});
  }
  return count;
}

template <class From, class To> Py_ssize_t convert_complex(const char *from, char *to, Py_ssize_t count) {
  return convert_run<From, To>(from, to, 2 * count) / 2;
}

// From NumPy 2.4, which the row's parameter says.
struct Context {
  void *caller, *method, *descriptors, *reserved;
  uint64_t checks;
};

typedef Py_ssize_t Converter(const char *, char *, Py_ssize_t);
typedef int Cast(Context *, char **, const Py_ssize_t *, const Py_ssize_t *, void *);

HOT int cast(Hook *hook, Converter *convert, Context *context, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) {
  Py_ssize_t count = sizes[0], done = 0;
  bool overlaps = data[0] < data[1] + count * steps[1] && data[1] < data[0] + count * steps[0];
  if (!takes(hook, [&] { return overlaps || (hook->parameter && context->checks) ? PASSED : TAKEN; }))
    return ((Cast *)hook->saved)(context, data, sizes, steps, extra);
  // The more often that we stop, the more NumPy is given.
  for (Py_ssize_t left_to_numpy = WIDTH; done < count;) {
    Py_ssize_t run = min(count - done, RUN) & -WIDTH, own = convert(data[0] + done * steps[0], data[1] + done * steps[1], run);
    done += own;
    if (run && own == run) continue;
    Py_ssize_t length = min(count - done, left_to_numpy = own >= 8 * left_to_numpy ? WIDTH : 2 * left_to_numpy);
    char *rest[] = {data[0] + done * steps[0], data[1] + done * steps[1]};
    if (((Cast *)hook->saved)(context, rest, &length, steps, extra)) return -1;
    done += length;
  }
  return 0;
}

template <int ID, Converter *CONVERT> struct InlinedCast {
  static inline Hook hook;
  static int entry(Context *context, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) {
    if (sizes[0] < 4 * WIDTH) return ((Cast *)hook.saved)(context, data, sizes, steps, extra);
    return cast(&hook, CONVERT, context, data, sizes, steps, extra);
  }
};

}  // namespace

#define CAST(from, to, ...) NUMBERED_KERNEL(__COUNTER__, InlinedCast, #from " " #to, __VA_ARGS__)
#define TO_FLOATS(code, T)                                                                                  \
  CAST(code, f, convert_run<T, float>), CAST(code, d, convert_run<T, double>), CAST(code, F, convert_run<T, float, true>), \
      CAST(code, D, convert_run<T, double, true>)
#define FROM(code, T)                                                                                                     \
  TO_FLOATS(code, T), CAST(code, ?, convert_run<T, Bool>), CAST(code, b, convert_run<T, int8_t>),                         \
      CAST(code, B, convert_run<T, uint8_t>), CAST(code, h, convert_run<T, int16_t>), CAST(code, H, convert_run<T, uint16_t>), \
      CAST(code, i, convert_run<T, int32_t>), CAST(code, I, convert_run<T, uint32_t>), CAST(code, l, convert_run<T, int32_t>), \
      CAST(code, L, convert_run<T, uint32_t>), CAST(code, q, convert_run<T, int64_t>), CAST(code, Q, convert_run<T, uint64_t>)

// Each is named after its two type codes.
extern const Kernel cast_kernels[] = {
    FROM(?, Bool), FROM(b, int8_t), FROM(B, uint8_t), FROM(h, int16_t), FROM(H, uint16_t), FROM(i, int32_t), FROM(I, uint32_t),
    FROM(l, int32_t), FROM(L, uint32_t), FROM(q, int64_t), FROM(Q, uint64_t), FROM(f, float), FROM(d, double),
    TO_FLOATS(e, Half), CAST(f, e, convert_run<float, Half>), CAST(d, e, convert_run<double, Half>),
    CAST(F, D, convert_complex<float, double>), CAST(D, F, convert_complex<double, float>),
    {},
};
