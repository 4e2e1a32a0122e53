// What NumPy's distributions need of the headers that only its own build can make.
#pragma once
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef intptr_t npy_intp;
typedef unsigned char npy_bool;
#define NPY_NAN NAN
#define npy_isnan isnan
#define npy_log1p log1p
#define npy_log1pf log1pf
