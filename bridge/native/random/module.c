// The module of random draws: NumPy's own distributions, with the generator compiled into them.
#include "generators.h"

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#include <src/distributions/distributions.c>
#pragma clang attribute pop

// The values are those of Draw in bridge/patch/draws.py.
typedef enum { UNIFORM, NORMAL, EXPONENTIAL, INTEGERS } Draw;

typedef struct {
  Draw kind;
  int bytes;
  // Integers have the least value and the distance to the greatest. Doubles are shifted and scaled.
  uint64_t least, span;
  double shift, scale;
} Request;

// Short enough that a function is optimised during one long draw. Narrow integers share words of
// 32 bits within one call, so those take only one.
enum { RUN = 4096 };

// NumPy's takes a branch on the sign, which no processor can foresee. This is its first step without.
INLINE double standard_normal(bitgen_t *generator) {
  Pcg *pcg = generator->state;
  uint64_t low = pcg->low, high = pcg->high, bits = pcg_next_uint64(pcg), size = bits << 3 >> 12;
  if (__builtin_expect(size < ki_double[bits & 255], 1)) return ((int64_t)size * wi_double[bits & 255]) * (1 - (int32_t)(bits >> 7 & 2));
  pcg->low = low, pcg->high = high;
  return random_standard_normal(generator);
}

INLINE void fill(bitgen_t *generator, bool is_legacy, Request asked, char *out, Py_ssize_t count) {
#define EACH(T, value) for (Py_ssize_t i = 0; i < count; i++) ((T *)out)[i] = value
  if (asked.kind == INTEGERS) switch (asked.bytes) {
      case 1: return random_bounded_uint8_fill(generator, asked.least, asked.span, count, is_legacy, (void *)out);
      case 2: return random_bounded_uint16_fill(generator, asked.least, asked.span, count, is_legacy, (void *)out);
      case 4: return random_bounded_uint32_fill(generator, asked.least, asked.span, count, is_legacy, (void *)out);
      default: return random_bounded_uint64_fill(generator, asked.least, asked.span, count, is_legacy, (void *)out);
    }
  else if (asked.kind == UNIFORM && asked.bytes == 8) EACH(double, asked.shift + asked.scale * random_standard_uniform(generator));
  else if (is_legacy) return;
  else if (asked.kind == UNIFORM) EACH(float, random_standard_uniform_f(generator));
  else if (asked.kind == EXPONENTIAL) EACH(double, asked.scale * random_standard_exponential(generator));
  else if (asked.bytes == 8) EACH(double, asked.shift + asked.scale * standard_normal(generator));
  else EACH(float, random_standard_normal_f(generator));
}

HOT void fill_from_pcg(void *state, Request asked, char *out, Py_ssize_t count) {
  Pcg pcg = *(Pcg *)state;
  fill(&(bitgen_t){&pcg, pcg_next_uint64, pcg_next_uint32, pcg_next_double}, false, asked, out, count);
  *(Pcg *)state = pcg;
}

// Marsaglia's polar method, which gives two at a time. The points are found first, with no branch on each.
INLINE void fill_with_gauss(Twister *twister, TwisterState *state, Request asked, double *out, Py_ssize_t count) {
  double points[RUN + 2];
  Py_ssize_t first = state->has_gauss, found = 0;
  if (first) *out = asked.shift + asked.scale * state->gauss;
  while (found < count - first) {
    double x = 2 * twister_next_double(twister) - 1, y = 2 * twister_next_double(twister) - 1, square = x * x + y * y;
    points[found] = y, points[found + 1] = x;
    found += 2 * ((square < 1) & (square != 0));
  }
  for (Py_ssize_t i = 0; i < found; i += 2) {
    double square = points[i + 1] * points[i + 1] + points[i] * points[i], factor = sqrt(-2 * log(square) / square);
    points[i] *= factor, points[i + 1] *= factor;
  }
  for (Py_ssize_t i = first; i < count; i++) out[i] = asked.shift + asked.scale * points[i - first];
  state->has_gauss = found > count - first;
  state->gauss = state->has_gauss ? points[found - 1] : 0;
}

HOT void fill_from_twister(void *given, Request asked, char *out, Py_ssize_t count) {
  TwisterState *state = given;
  uint32_t tempered[TWISTER_WORDS];
  Twister twister = {state->position, state->words, tempered};
  temper(state->words, tempered);
  if (asked.kind == NORMAL) fill_with_gauss(&twister, state, asked, (double *)out, count);
  else fill(&(bitgen_t){&twister, twister_next_uint64, twister_next_uint32, twister_next_double}, true, asked, out, count);
  state->position = twister.position;
}

// draw(state, out, kind, least, span, shift, scale). The state's length tells its generator.
static PyObject *draw(PyObject *self, PyObject *args) {
  Py_buffer state, out;
  Request asked;
  if (!PyArg_ParseTuple(args, "w*w*iKKdd", &state, &out, &asked.kind, &asked.least, &asked.span, &asked.shift, &asked.scale)) return NULL;
  Py_ssize_t count = out.len / (asked.bytes = out.itemsize);
  for (Py_ssize_t done = 0, run; (run = asked.bytes < 4 ? count - done : min(count - done, RUN)); done += run)
    (state.len == sizeof(Pcg) ? fill_from_pcg : fill_from_twister)(state.buf, asked, out.buf + done * asked.bytes, run);
  PyBuffer_Release(&state), PyBuffer_Release(&out);
  return none();
}

FUNCTION_OF_MODULE(draw)
