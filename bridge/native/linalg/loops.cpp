// NumPy's own linalg loops and LAPACK, over our BLAS. A matrix that is singular, indefinite or not
// finite, or that fails in any way, goes to the running NumPy, since releases differ on those.
#define dgetrf_ checked_dgetrf
#define zgetrf_ checked_zgetrf
#define dpotrf_ checked_dpotrf
#define zpotrf_ checked_zpotrf
#define dgesv_ checked_dgesv
#define zgesv_ checked_zgesv
#define dcopy_ checked_dcopy
#define zcopy_ checked_zcopy
#include <umath_linalg_loops.h>

#include "entry.h"

bool is_in_doubt;

namespace {

struct Routine {
  NumpyLoop *real, *complex;
  int operands;
  bool is_square;
};

#define BOTH(name) name<npy_double>, name<npy_cdouble>
#define WITH_REAL_PART(name) name<npy_double, npy_double>, name<npy_cdouble, npy_double>
#define INTO_COMPLEX(name) name<f2c_doublecomplex, double>, name<f2c_doublecomplex, f2c_doublecomplex>

const Routine ROUTINES[] = {
    {BOTH(solve), 3, true},          {BOTH(solve1), 3, true},
    {BOTH(inv), 2, true},            {WITH_REAL_PART(det), 2, true},
    {WITH_REAL_PART(slogdet), 3, true},
    {BOTH(cholesky_lo), 2, true},    {BOTH(cholesky_up), 2, true},
    {BOTH(eighlo), 3, true},         {BOTH(eighup), 3, true},
    {BOTH(eigvalshlo), 2, true},     {BOTH(eigvalshup), 2, true},
    {INTO_COMPLEX(eig), 3, true},    {INTO_COMPLEX(eigvals), 2, true},
    {BOTH(svd_N), 2},                {BOTH(svd_S), 4},
    {BOTH(svd_A), 4},                {BOTH(qr_r_raw), 2},
    {BOTH(qr_reduced), 3},           {BOTH(qr_complete), 3},
    {BOTH(lstsq), 7},
};

// Whether none of these adjacent numbers is NaN or exceeds the limit in magnitude.
HOT bool are_within(const double *x, int count, double limit) {
  typedef double Pair __attribute__((vector_size(16), aligned(8)));
  auto is_within = Pair{} == Pair{};
  int i = 0;
  for (; i + 8 <= count; i += 8)
    UNROLL for (int v = 0; v < 4; v++) is_within &= __builtin_elementwise_abs(((const Pair *)(x + i))[v]) <= limit;
  while (i < count && __builtin_fabs(x[i]) <= limit) i++;
  return i == count && is_within[0] && is_within[1];
}

bool is_tame(const char *data, int parts, const intptr_t shape[2], const intptr_t strides[2]) {
  // Under this nothing overflows, which matters to QR: it works in place, and so cannot be redone.
  const double LARGEST = 1e140;
  int inner = labs(strides[1]) < labs(strides[0]), outer = 1 - inner;
  intptr_t bytes = parts * sizeof(double), lines = shape[outer], length = shape[inner];
  if (strides[outer] == length * strides[inner]) length *= lines, lines = 1;
  intptr_t run = strides[inner] == bytes ? length : 1;
  for (intptr_t i = 0; i < lines; i++)
    for (intptr_t j = 0; j < length; j += run)
      if (!are_within((const double *)(data + i * strides[outer] + j * strides[inner]), run * parts, LARGEST)) return false;
  return true;
}

void run(int32_t number, NumpyLoop *stock, char **data, const intptr_t *sizes, const intptr_t *steps) {
  const Routine &routine = ROUTINES[number / 2];
  bool is_complex = number % 2;
  intptr_t shape[2] = {sizes[1], sizes[routine.is_square ? 1 : 2]}, one[5] = {1};
  memcpy(one + 1, sizes + 1, 4 * sizeof *sizes);
  for (intptr_t matrix = 0; matrix < sizes[0]; matrix++) {
    // A loop moves the pointers that it is given.
    char *ours[7], *theirs[7];
    is_in_doubt = false;
    for (int i = 0; i < routine.operands; i++) {
      ours[i] = theirs[i] = data[i] + matrix * steps[i];
      for (int earlier = 0; earlier < i; earlier++) is_in_doubt |= i == routine.operands - 1 && ours[i] == ours[earlier];
    }
    is_in_doubt |= !is_tame(ours[0], 1 + is_complex, shape, steps + routine.operands);
    if (!is_in_doubt) (is_complex ? routine.complex : routine.real)(ours, one, steps, nullptr);
    if (is_in_doubt) stock(theirs, one, steps, nullptr);
  }
}

}  // namespace

extern "C" __attribute__((visibility("default"))) LinalgEntry *bridge_linalg() { return run; }
