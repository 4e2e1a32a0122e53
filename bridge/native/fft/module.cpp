// The module of np.fft's loops, which scipy.fft's backend calls too.
#include "folding.h"
#include "loops/inlined.h"

namespace {

// Shorter ones are not worth folding. Longer ones in each lane would not fit the cache.
enum { MIN_FOLDED = 256, MAX_UNFOLDED = 1 << 14 };

bool has_room(double bytes) {
  void *volatile memory = bytes < 0x1p31 ? malloc(bytes) : nullptr;
  return free(memory), memory != nullptr;
}

// Without a hook, it gives up on a long row that is not finite.
template <class T, Transform KIND> Outcome transform(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps, Py_ssize_t n) {
  Py_ssize_t count = sizes[0], needed = KIND == TO_REAL ? n / 2 + 1 : n;
  if (n < 2 || !count || !sizes[1] || (steps[1] && count > 1)) return PASSED;
  T factor = *(T *)data[1];
  Rows<T> from = {data[0], steps[0], steps[3], sizes[1]}, to = {data[2], steps[2], steps[4], sizes[2]};
  size_t rows = n >= MIN_FOLDED && (count < LANES<T> || n > MAX_UNFOLDED) ? Turns<T>::rows_for(n) : 1;
  bool folds = rows >= LANES<T>;
  // Of Bluestein's method, with its plan, for the longest row; and of the matrix, its turns and a padded input.
  if (!has_room(400.0 * (folds ? n / rows : n) + 7.0 * sizeof(T) * n * folds + (1 << 16))) return PASSED;
  if (!folds) transform_rows<T, KIND>(from, to, count, n, factor);
  constexpr Py_ssize_t BYTES = sizeof(T) * (KIND == FROM_REAL ? 1 : 2);
  pocket::arr<char> padded(folds && from.length < needed ? needed * BYTES : 0);
  std::fill_n(padded.data(), padded.size(), 0);
  for (Py_ssize_t row = 0; folds && row < count; row++, from.data += from.row_step, to.data += to.row_step) {
    for (Py_ssize_t i = 0; padded.size() && i < from.length; i++) __builtin_memcpy(&padded[i * BYTES], from.data + i * from.step, BYTES);
    if (transform_folded<T, KIND>(padded.size() ? Rows<T>{padded.data(), 0, BYTES, needed} : from, to, n, factor)) continue;
    if (!hook) return PASSED;
    char *operands[] = {from.data, data[1], to.data};
    Py_ssize_t one_row[] = {1, sizes[1], sizes[2]};
    ((Loop *)hook->saved)(operands, one_row, steps, hook->extra);
  }
  Plans<pocket::pocketfft_c<T>>::trim(), Plans<pocket::pocketfft_r<T>>::trim(), Plans<Turns<T>>::trim();
  return TAKEN;
}

// The length is that of the output, or else EXTRA more than twice its last index.
template <Transform KIND, int EXTRA, class T> HOT Outcome loop(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return transform<T, KIND>(hook, data, sizes, steps, KIND == FROM_REAL ? 2 * (sizes[2] - 1) + EXTRA : sizes[2]);
}

// fft and ifft have one loop between them, to which NumPy passes whether it is the first.
template <class T> Outcome either_way(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return (*(const bool *)hook->extra ? loop<FORWARD, 0, T> : loop<BACKWARD, 0, T>)(hook, data, sizes, steps);
}

// along_middle(input, output, the Transform, n, factor) -> whether it did, for arrays with three axes
PyObject *along_middle(PyObject *self, PyObject *args) {
  Array *from, *to;
  Transform kind;
  int n;
  double factor;
  if (!PyArg_ParseTuple(args, "OOiid", &from, &to, &kind, &n, &factor)) return nullptr;
  bool is_double = from->descriptor->code == 'd' || from->descriptor->code == 'D', is_done = true;
  auto kernel = [&]<class T>(T) { return std::array{transform<T, FORWARD>, transform<T, BACKWARD>, transform<T, FROM_REAL>, transform<T, TO_REAL>}[kind]; };
  float narrow = factor;
  int rows = from->shape[2] < 4 && from->shape[0] > from->shape[2] ? 0 : 2, outer = 2 - rows;
  Py_ssize_t sizes[] = {from->shape[rows], from->shape[1], to->shape[1]};
  Py_ssize_t steps[] = {from->strides[rows], 0, to->strides[rows], from->strides[1], to->strides[1]};
  for (Py_ssize_t i = 0; is_done && i < from->shape[outer]; i++) {
    char *data[] = {from->data + i * from->strides[outer], is_double ? (char *)&factor : (char *)&narrow, to->data + i * to->strides[outer]};
    is_done = (is_double ? kernel(factor) : kernel(narrow))(nullptr, data, sizes, steps, n) == TAKEN;
  }
  return PyLong_FromUnsignedLong(is_done);
}

}  // namespace

FUNCTION_OF_MODULE(along_middle)

static const Kernel kernels[] = {
    FOR_TYPE(F, float, InlinedLoop, "fft", either_way),
    FOR_TYPE(D, double, InlinedLoop, "fft", either_way),
    FOR_TYPE(F, float, InlinedLoop, "irfft", loop, TO_REAL, 0),
    FOR_TYPE(D, double, InlinedLoop, "irfft", loop, TO_REAL, 0),
    FOR_FLOATS(InlinedLoop, "rfft_n_even", loop, FROM_REAL, 0),
    FOR_FLOATS(InlinedLoop, "rfft_n_odd", loop, FROM_REAL, 1),
    {},
};
KERNEL_LISTS(kernels)
