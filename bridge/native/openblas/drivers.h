// How kernels stand in for OpenBLAS's drivers, which it calls once it has checked a routine's arguments.
//
// A driver serves one choice of the routine's option letters, which its row's parameter holds. A kernel
// gives false, with nothing written, to leave the call to it. None of them calls Python or suspends.
#pragma once
#include <stdlib.h>

#include <array>
#include <utility>

extern "C" {
#include "hooks/hooks.h"
}

// OpenBLAS multiplies by a zero as by any number, so a NaN gets through.
constexpr bool SKIPS_ZEROS = false;
#include "routines/level2.h"
#include "routines/level3.h"

INLINE int max(int x, int y) { return x < y ? y : x; }
INLINE const char *options_of(const Hook *hook) { return (const char *)&hook->parameter; }

// A probe is small, and must reach the kernel all the same. So does any call, if the row has no least size.
INLINE bool pays(const Hook *hook, bool is_large) { return is_large || watching == PROBING || !hook->min_size; }

// `Routine` has the `Signature` and the `COUNT` of its drivers, and the kernel `run`. What that takes gives 0.
template <class Routine, class Signature = typename Routine::Signature> struct Driver;
template <class Routine, class Result, class... Given> struct Driver<Routine, Result(Given...)> {
  HOT Result offer(Hook *hook, Given... given) {
    bool is_on = rules_for(hook->family);
    double started = is_on ? start(hook) : -1;
    if (!is_on || !Routine::run(hook, given...)) return hook->was_offered = false, ((Result(*)(Given...))hook->saved)(given...);
    return tally(hook, TAKEN, started), Result();
  }

  template <int... NUMBERS> static constexpr Pool pool_of(std::integer_sequence<int, NUMBERS...>) {
    return {hooks, functions<NUMBERS...>, sizeof...(NUMBERS)};
  }

  static inline Hook hooks[Routine::COUNT];
  template <int NUMBER> static Result entry(Given... given) { return offer(hooks + NUMBER, given...); }
  template <int... NUMBERS> static inline void *const functions[] = {(void *)entry<NUMBERS>...};
  static inline Pool pool = pool_of(std::make_integer_sequence<int, Routine::COUNT>());
};

// The operations that a routine tells apart: plain, transposed and, for complex numbers, adjoint.
template <class T> constexpr int OPERATIONS = 2 + IS_COMPLEX<T>;

// Memory for the time of one call. It is null if the heap is full.
template <class T> struct Room {
  T *data;
  explicit Room(size_t count) : data((T *)malloc(count * sizeof(T))) {}
  ~Room() { free(data); }
};
