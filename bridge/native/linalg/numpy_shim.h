// What NumPy's lapack_lite and its linalg loops take from the headers of Python and NumPy, which the
// build does not have. Whatever would be an error there is only a doubt here; see loops.cpp.
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLAS_FUNC(name) name##_
#define CBLAS_INT int
#define NPY_UNUSED(name) name
#define fprintf(...) 0

#ifdef __cplusplus
extern bool is_in_doubt;
// As NumPy's own BLAS does; see sparse.cpp.
constexpr bool SKIPS_ZEROS = true;

typedef intptr_t npy_intp;
typedef int npy_int;
typedef uint8_t npy_uint8;
typedef float npy_float;
typedef double npy_double;
template <class Part> struct ComplexOf { Part real, imaginary; };
typedef ComplexOf<float> npy_cfloat;
typedef ComplexOf<double> npy_cdouble;

#define npy_creal(z) (z).real
#define npy_cimag(z) (z).imaginary
#define npy_csetreal(z, value) ((z)->real = (value))
#define npy_csetimag(z, value) ((z)->imaginary = (value))
#define npy_cabs(z) hypot((z).real, (z).imaginary)
#define npy_log log
#define npy_exp exp
#define npy_crealf npy_creal
#define npy_cimagf npy_cimag
#define npy_csetrealf npy_csetreal
#define npy_csetimagf npy_csetimag
#define npy_cabsf npy_cabs
#define npy_logf logf
#define npy_expf expf
#define NPY_INFINITY __builtin_inf()
#define NPY_INFINITYF __builtin_inff()
#define NPY_NAN __builtin_nan("")
#define NPY_NANF __builtin_nanf("")

#define NPY_FPE_INVALID 1
#define npy_clear_floatstatus_barrier(unused) 0
#define npy_set_floatstatus_invalid() (is_in_doubt = true)
#define PyErr_NoMemory() (is_in_doubt = true)
#define NPY_ALLOW_C_API_DEF
#define NPY_ALLOW_C_API
#define NPY_DISABLE_C_API
// This leaves out the lock. There is one thread, and nothing here suspends.
#define HAVE_EXTERNAL_LAPACK 1
#endif
