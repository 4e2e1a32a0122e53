// pocketfft, from NumPy's source, without exceptions or the C++ library's binary.
#pragma once
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

// It throws for a length of 0 and on a full heap, and module.cpp rules both out first.
#define throw __builtin_trap(), (void)sizeof
#define POCKETFFT_NO_MULTITHREADING
#include "pocketfft_hdronly.h"
#undef throw

void *operator new(size_t bytes) { return malloc(bytes); }
void operator delete(void *memory) noexcept { free(memory); }
void operator delete(void *memory, size_t) noexcept { free(memory); }
void std::__libcpp_verbose_abort(const char *, ...) noexcept { __builtin_trap(); }
