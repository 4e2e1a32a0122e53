// LAPACK's block sizes, where others suit our BLAS better.
#include <string.h>

extern "C" {
int ilaenv_(int *question, char *routine, char *options, int *m, int *n, int *k, int *l, int length, int options_length);

// LAPACK leaves the last 128 columns of a QR or LQ unblocked. In a tall matrix those are most of the work.
int tuned_ilaenv(int *question, char *routine, char *options, int *m, int *n, int *k, int *l, int length,
                 int options_length) {
  enum { BLOCK_SIZE = 1, UNBLOCKED_COLUMNS = 3, LONG = 256 };
  bool reflects = length >= 6 && (!memcmp(routine + 3, "QR", 2) || !memcmp(routine + 3, "LQ", 2));
  if (reflects && (*m >= LONG) != (*n >= LONG)) {
    if (*question == BLOCK_SIZE) return 16;
    if (*question == UNBLOCKED_COLUMNS) return 8;
  }
  // Within a block, Cholesky reads along rows, which is slow where it has little else to do.
  if (length >= 6 && !memcmp(routine + 1, "POTRF", 5) && *question == BLOCK_SIZE) return 32;
  return ilaenv_(question, routine, options, m, n, k, l, length, options_length);
}
}
