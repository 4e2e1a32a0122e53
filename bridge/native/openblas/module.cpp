// The module of kernels for SciPy's OpenBLAS. Each is named after its routine, and is a pool of drivers.
#include "factors.h"

#define ROUTINE(name, ...) {name, &Driver<__VA_ARGS__>::pool}
#define ON_VECTORS(T, name, parameters, ...) ROUTINE(name, OnVectors<T, Parameters(parameters, IS_COMPLEX<T>), __VA_ARGS__>)
#define ON_MATRICES(T, name, ...) ROUTINE(name, OnMatrices<T, __VA_ARGS__>)

// `own` is the letter that starts a name. `self` and `s` are "he" and "h" for complex numbers, and else "sy" and "s".
#define ROUTINES(T, own, self, s)                                                                        \
  ON_VECTORS(T, own "gemv", "mn_*&apxsyt_", OPERATIONS<T>, FULL, general_product<T>),                    \
  ON_VECTORS(T, own "gbmv", "mnul*&apxsyt_", OPERATIONS<T>, BANDED, general_product<T>, void),           \
  ON_VECTORS(T, own self "mv", "n_*&apxsyt_", 2, FULL, hermitian_product<T>),                            \
  ON_VECTORS(T, own s "bmv", "nu*&apxsyt_", 2, BANDED, hermitian_product<T>),                            \
  ON_VECTORS(T, own s "pmv", "n*&axsyt_", 2, PACKED, hermitian_product<T>),                              \
  ON_VECTORS(T, own "trmv", "napyt_", 4 * OPERATIONS<T>, FULL, triangular_product<false, T>),            \
  ON_VECTORS(T, own "tbmv", "nuapyt_", 4 * OPERATIONS<T>, BANDED, triangular_product<false, T>),         \
  ON_VECTORS(T, own "tpmv", "nayt_", 4 * OPERATIONS<T>, PACKED, triangular_product<false, T>),           \
  ON_VECTORS(T, own "trsv", "napyt_", 4 * OPERATIONS<T>, FULL, triangular_product<true, T>),             \
  ON_VECTORS(T, own "tbsv", "nuapyt_", 4 * OPERATIONS<T>, BANDED, triangular_product<true, T>),          \
  ON_VECTORS(T, own "tpsv", "nayt_", 4 * OPERATIONS<T>, PACKED, triangular_product<true, T>),            \
  ON_VECTORS(T, own self "r", "n*xsap_", 2, FULL, rank_update<T>),                                       \
  ON_VECTORS(T, own s "pr", "n*xsa_", 2, PACKED, rank_update<T>),                                        \
  ON_VECTORS(T, own self "r2", "n*&xsytap_", 2, FULL, rank_update<T>),                                   \
  ON_VECTORS(T, own s "pr2", "n*&xsyta_", 2, PACKED, rank_update<T>),                                    \
  ON_MATRICES(T, own "gemm", OPERATIONS<T> * OPERATIONS<T>, general<T>),                                 \
  ON_MATRICES(T, own "trsm", 8 * OPERATIONS<T>, with_triangle<true, T>),                                 \
  ON_MATRICES(T, own "trmm", 8 * OPERATIONS<T>, with_triangle<false, T>),                                \
  SYMMETRIC(T, own "sy", false),                                                                         \
  ROUTINE(own "getrf", Getrf<T>),                                                                        \
  ROUTINE(own "gesv", Gesv<T>),                                                                          \
  ON_MATRICES(T, own "getrs", OPERATIONS<T>, getrs<T>),                                                  \
  ON_MATRICES(T, own "trtrs", 4 * OPERATIONS<T>, trtrs<T>),                                              \
  ON_MATRICES(T, own "potrf", 2, potrf<T>),                                                              \
  ON_MATRICES(T, own "trtri", 4, trtri<T>),                                                              \
  ON_MATRICES(T, own "lauum", 2, lauum<T>)

#define SYMMETRIC(T, start, is_hermitian)                                                                \
  ON_MATRICES(T, start "mm", 4, symmetric<is_hermitian, T>),                                             \
  ON_MATRICES(T, start "rk", 4, symmetric_update<is_hermitian, false, T>),                               \
  ON_MATRICES(T, start "r2k", 4, symmetric_update<is_hermitian, true, T>)

static const Kernel kernels[] = {
    ROUTINES(float, "s", "sy", "s"),
    ROUTINES(double, "d", "sy", "s"),
    ROUTINES(Complex64, "c", "he", "h"),
    ROUTINES(Complex, "z", "he", "h"),
    SYMMETRIC(Complex64, "che", true),
    SYMMETRIC(Complex, "zhe", true),
    {},
};
KERNEL_LISTS(kernels)
