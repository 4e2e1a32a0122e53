// NumPy calls a loop once for each row, however short. One more call would then add half to its
// time, so these kernels are compiled into the functions that NumPy calls.
#pragma once
#include "vector.h"

// Reading the clock takes longer than a short loop does, so hooks/ufuncs.c times the whole call.
INLINE void note(Hook *hook, Outcome outcome) {
  hook->was_offered = true;
  if (outcome == PASSED || watching != PROFILING) return;
  hook->tallies[outcome].calls++;
  if (hook->convention != CAST || !latest_tally) latest_tally = &hook->tallies[outcome];
}

// Whether the kernel took the call.
template <class Run> INLINE bool takes(Hook *hook, Run run) {
  Outcome outcome = rules_for(hook->family) ? run() : PASSED;
  if (watching) note(hook, outcome);
  return outcome != PASSED;
}

inline HOT void on_watched_loop(Hook *hook, LoopKernel *kernel, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  if (!takes(hook, [&] { return kernel(hook, data, sizes, steps); })) ((Loop *)hook->saved)(data, sizes, steps, hook->extra);
}

// ID tells apart the hooks that share a kernel.
template <int ID, LoopKernel *KERNEL> struct InlinedLoop {
  static inline Hook hook;
  static void entry(char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) {
    hook.extra = extra;
    if (!(simply_on & hook.family)) return on_watched_loop(&hook, KERNEL, data, sizes, steps);
    Outcome outcome;
    [[clang::always_inline]] outcome = KERNEL(&hook, data, sizes, steps);
    if (outcome == PASSED) ((Loop *)hook.saved)(data, sizes, steps, extra);
  }
};

template <int ID, Py_ssize_t KERNEL(const char *dense, Py_ssize_t count)> struct InlinedFinder {
  static inline Hook hook;
  HOT int watched(const char *dense, Py_ssize_t count, Py_ssize_t *position, void *array) {
    auto run = [&] { return count ? *position = KERNEL(dense, count), TAKEN : PASSED; };
    return takes(&hook, run) ? 0 : ((__typeof__(&watched))hook.saved)(dense, count, position, array);
  }
  static int entry(const char *dense, Py_ssize_t count, Py_ssize_t *position, void *array) {
    if (!count || !(simply_on & hook.family)) return watched(dense, count, position, array);
    [[clang::always_inline]] *position = KERNEL(dense, count);
    return 0;
  }
};

// For a list of kernels. Each is named after its ufunc and the type code of its first input.
#define NUMBERED_KERNEL(id, Inlined, name, ...) {name, nullptr, &Inlined<id, __VA_ARGS__>::hook, (void *)Inlined<id, __VA_ARGS__>::entry}
#define KERNEL(Inlined, name, code, ...) NUMBERED_KERNEL(__COUNTER__, Inlined, name " " #code, __VA_ARGS__)

// These make a kernel of `function<Op, T>` for each dtype of a kind. A 32-bit integer has two codes.
#define FOR_TYPE(code, T, Inlined, name, function, ...) KERNEL(Inlined, name, code, function<__VA_ARGS__ __VA_OPT__(, ) T>)
#define FOR_FLOATS(...) FOR_TYPE(f, float, __VA_ARGS__), FOR_TYPE(d, double, __VA_ARGS__)
#define FOR_COMPLEX(...) FOR_TYPE(F, Complex<float>, __VA_ARGS__), FOR_TYPE(D, Complex<double>, __VA_ARGS__)
#define FOR_SIGNED(...)                                                                                      \
  FOR_TYPE(b, int8_t, __VA_ARGS__), FOR_TYPE(h, int16_t, __VA_ARGS__), FOR_TYPE(i, int32_t, __VA_ARGS__), \
      FOR_TYPE(l, int32_t, __VA_ARGS__), FOR_TYPE(q, int64_t, __VA_ARGS__)
#define FOR_UNSIGNED(...)                                                                                       \
  FOR_TYPE(B, uint8_t, __VA_ARGS__), FOR_TYPE(H, uint16_t, __VA_ARGS__), FOR_TYPE(I, uint32_t, __VA_ARGS__), \
      FOR_TYPE(L, uint32_t, __VA_ARGS__), FOR_TYPE(Q, uint64_t, __VA_ARGS__)
#define FOR_INTEGERS(...) FOR_SIGNED(__VA_ARGS__), FOR_UNSIGNED(__VA_ARGS__)
#define FOR_REALS(...) FOR_INTEGERS(__VA_ARGS__), FOR_FLOATS(__VA_ARGS__)
#define FOR_BOOL(...) FOR_TYPE(?, uint8_t, __VA_ARGS__)
