// NumPy calls a loop once for each row, however short. One more call would then add half to its
// time, so these kernels are compiled into the functions that NumPy calls.
#pragma once
#include "vector.h"

// CODE is the type code. A 32-bit integer has two, and each needs a hook.
template <char CODE, LoopKernel *KERNEL> struct InlinedLoop {
  static inline Hook hook;
  static void entry(char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, void *extra) {
    if (!is_simply_on(&hook)) return on_loop(&hook, data, sizes, steps, extra);
    Outcome outcome;
    [[clang::always_inline]] outcome = KERNEL(&hook, data, sizes, steps);
    if (outcome == PASSED) ((Loop *)hook.saved)(data, sizes, steps, extra);
  }
};

template <char CODE, FinderKernel *KERNEL> struct InlinedFinder {
  static inline Hook hook;
  static int entry(const char *dense, Py_ssize_t count, Py_ssize_t *position, void *array) {
    if (!count || !is_simply_on(&hook)) return on_finder(&hook, dense, count, position, array);
    [[clang::always_inline]] *position = KERNEL(dense, count);
    return 0;
  }
};

// For a list of kernels. Each is named after its ufunc and type code.
#define KERNEL(Inlined, name, code, ...) \
  {name " " #code, (void *)__VA_ARGS__, &Inlined<*#code, __VA_ARGS__>::hook, (void *)Inlined<*#code, __VA_ARGS__>::entry}
#define FOR_FLOATS(name, function, ...)                                       \
  KERNEL(InlinedLoop, name, f, function<__VA_ARGS__ __VA_OPT__(,) float>), \
  KERNEL(InlinedLoop, name, d, function<__VA_ARGS__ __VA_OPT__(,) double>)
