// The matrix-matrix routines, as NumPy's LAPACK calls them.
#include "routines/level3.h"

#define DEFINE_LEVEL_3(T, gemm_, trsm_, trmm_, rank_k_, rank_2k_)                                                     \
  int gemm_(char *on_a, char *on_b, int *m, int *n, int *k, T *alpha, T *a, int *lda, T *b, int *ldb, T *beta,        \
            T *c, int *ldc) {                                                                                         \
    gemm(*alpha, operand(a, *lda, *m, *k, on_a), operand(b, *ldb, *k, *n, on_b), *beta, operand(c, *ldc, *m, *n));    \
    return 0;                                                                                                         \
  }                                                                                                                   \
  int trsm_(char *side, char *uplo, char *on_a, char *diagonal, int *m, int *n, T *alpha, T *a, int *lda, T *b,       \
            int *ldb) {                                                                                               \
    return triangular<true>((const char[]){*side, *uplo, *on_a, *diagonal}, *m, *n, *alpha, a, *lda, b, *ldb);        \
  }                                                                                                                   \
  int trmm_(char *side, char *uplo, char *on_a, char *diagonal, int *m, int *n, T *alpha, T *a, int *lda, T *b,       \
            int *ldb) {                                                                                               \
    return triangular<false>((const char[]){*side, *uplo, *on_a, *diagonal}, *m, *n, *alpha, a, *lda, b, *ldb);       \
  }                                                                                                                   \
  int rank_k_(char *uplo, char *on_a, int *n, int *k, double *alpha, T *a, int *lda, double *beta, T *c,              \
              int *ldc) {                                                                                             \
    return update<T>(uplo, on_a, *n, *k, *alpha, a, *lda, nullptr, 0, *beta, c, *ldc);                                \
  }                                                                                                                   \
  int rank_2k_(char *uplo, char *on_both, int *n, int *k, T *alpha, T *a, int *lda, T *b, int *ldb, double *beta,     \
               T *c, int *ldc) {                                                                                      \
    return update<T>(uplo, on_both, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);                                \
  }

extern "C" {
DEFINE_LEVEL_3(double, dgemm_, dtrsm_, dtrmm_, dsyrk_, dsyr2k_)
DEFINE_LEVEL_3(Complex, zgemm_, ztrsm_, ztrmm_, zherk_, zher2k_)
}
