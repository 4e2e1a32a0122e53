// Runs the plans of bridge/devices/wasm: it walks each kernel's axes, and calls its loops on blocks.
#include "graph.h"
#include "hooks/hooks.h"

enum { CONSTANTS = -1, SCRATCH = -2, MAX_OPERANDS = 512, MAX_AXES = NPY_MAXDIMS + 2, GET_FLOAT_ERRORS = 28 };

// It has the signature of NumPy's strided loops, and takes the next so many operands.
typedef struct {
  int64_t function, context, data, operands;
} Step;

// The fields of `_Header` in planning.py. The axes' sizes follow, then the steps, then each operand's
// slot and offset, its stride within a block, and for each axis all their strides.
typedef struct {
  int64_t rank, step_count, operand_count;
  // A map cuts this many elements into blocks, which one axis counts.
  int64_t length, block, block_axis;
  // A total is over the axes from this one on. Its operand is the last, and its terms are the one before.
  int64_t first_summed, itemsize, grain, start[2];
  Step combine;
} Header;

static struct {
  const Header *header;
  const int64_t *sizes, *strides;
  const Step *steps;
  int rank, operand_count, step_count;
  char *at[MAX_OPERANDS];
  Py_ssize_t within[MAX_OPERANDS], index[MAX_AXES], terms;
} kernel;

INLINE void call(const Step *step, char **data, Py_ssize_t count, const Py_ssize_t *strides) {
  typedef int StridedLoop(uintptr_t, char **, const Py_ssize_t *, const Py_ssize_t *, uintptr_t);
  ((StridedLoop *)(uintptr_t)step->function)(step->context, data, &count, strides, step->data);
}

INLINE void run_steps(Py_ssize_t count) {
  for (int i = 0, first = 0; i < kernel.step_count; first += kernel.steps[i++].operands)
    call(&kernel.steps[i], kernel.at + first, count, kernel.within + first);
}

INLINE void move(int axis, Py_ssize_t by) {
  const int64_t *strides = kernel.strides + axis * kernel.operand_count;
  _Pragma("clang loop vectorize(disable) unroll(disable)")
  for (int i = 0, count = kernel.operand_count; i < count; i++) kernel.at[i] += (size_t)by * (size_t)strides[i];
}

INLINE void combine(void *total, char *terms, Py_ssize_t count, Py_ssize_t stride) {
  call(&kernel.header->combine, (char *[]){total, terms, total}, count, (Py_ssize_t[]){0, stride, 0});
}

// Computes the next so many terms into the start of the workspace. After the last, it is at the first again.
INLINE void compute_terms(Py_ssize_t count) {
  int last = kernel.rank - 1;
  for (Py_ssize_t done = 0, run; done < count; done += run) {
    run = min(count - done, kernel.sizes[last] - kernel.index[last]);
    kernel.at[kernel.operand_count - 2] = (char *)workspace + done * (Py_ssize_t)kernel.header->itemsize;
    run_steps(run);
    Py_ssize_t by = run;
    for (int axis = last; by && axis >= kernel.header->first_summed; axis--) {
      bool wraps = kernel.index[axis] + by == kernel.sizes[axis];
      Py_ssize_t moved = wraps ? -kernel.index[axis] : by;
      if (moved) move(axis, moved);
      kernel.index[axis] += moved, by = wraps;
    }
  }
}

// It halves as NumPy's pairwise sum does, which the loop then carries on within a block.
HOT void add_terms(int64_t total[2], Py_ssize_t count) {
  const Header *header = kernel.header;
  if (count <= header->block) return compute_terms(count), combine(total, workspace, count, header->itemsize);
  Py_ssize_t half = count / 2 & -header->grain;
  int64_t rest[] = {header->start[0], header->start[1]};
  add_terms(total, half), add_terms(rest, count - half);
  combine(total, (char *)rest, 1, header->itemsize);
}

INLINE void store_total(void) {
  int64_t total[] = {kernel.header->start[0], kernel.header->start[1]};
  if (kernel.step_count) add_terms(total, kernel.terms);
  else combine(total, kernel.at[0], kernel.terms, kernel.within[0]);
  char *target = kernel.at[kernel.operand_count - 1];
  switch (kernel.header->itemsize) {
    case 1: *target = total[0]; break;
    case 2: *(int16_t *)target = total[0]; break;
    case 4: *(int32_t *)target = total[0]; break;
    case 16: ((int64_t *)target)[1] = total[1];  // and the first half
    default: *(int64_t *)target = total[0];
  }
}

HOT void walk(int axis, Py_ssize_t count) {
  const Header *header = kernel.header;
  if (axis == header->first_summed) return store_total();
  Py_ssize_t size = kernel.sizes[axis];
  for (Py_ssize_t i = 0; i < size; i++, move(axis, 1)) {
    if (axis == header->block_axis) count = min(header->block, header->length - i * header->block);
    if (axis + 1 == kernel.rank) run_steps(count);
    else walk(axis + 1, count);
  }
  move(axis, -size);
}

// Gives where the next kernel starts.
static const int64_t *run_kernel(const int64_t *word, PyObject *buffers, const char *constants) {
  const Header *header = kernel.header = (const Header *)word;
  kernel.rank = header->rank, kernel.step_count = header->step_count, kernel.operand_count = header->operand_count;
  kernel.sizes = (const int64_t *)(header + 1), kernel.steps = (const Step *)(kernel.sizes + kernel.rank);
  word = (const int64_t *)(kernel.steps + kernel.step_count);
  for (int i = 0; i < kernel.operand_count; i++, word += 3) {
    char *start = word[0] == CONSTANTS ? (char *)constants : word[0] == SCRATCH ? workspace : ((Array *)items_of(buffers)[word[0]])->data;
    kernel.at[i] = start + word[1], kernel.within[i] = word[2];
  }
  kernel.strides = word, kernel.terms = 1;
  for (int axis = header->first_summed; axis < kernel.rank; axis++) kernel.terms *= kernel.sizes[axis];
  walk(0, 0);
  return word + kernel.rank * kernel.operand_count;
}

// run_plan(plan, storages, constants) -> NumPy's flags of floating-point errors
//
// The plan has its slots, as a storage's place or -1 and a size, and then its kernels. Nothing is
// written unless there is memory for all of it.
static PyObject *run_plan(PyObject *self, PyObject *const *args, size_t count) {
  Span plan = span_of(args[0]);
  const int64_t *word = plan.start, *end = word + plan.size / sizeof *word;
  Storage **storages = (Storage **)list_items_of(args[1]);
  PyObject *buffers = PyTuple_New(*word++);
  for (Py_ssize_t slot = 0; buffers && slot < size_of(buffers); slot++, word += 2) {
    bool has_one = word[0] >= 0 && storages[word[0]]->buffer != &_Py_NoneStruct;
    if (!(items_of(buffers)[slot] = has_one ? held(storages[word[0]]->buffer) : new_buffer(word[1]))) let_go(buffers), buffers = NULL;
  }
  if (!buffers || !enter_array_call(given.prepare)) return let_go(buffers), NULL;
  for (Py_ssize_t slot = 0; slot < size_of(buffers); slot++) {
    int64_t place = ((const int64_t *)plan.start)[1 + 2 * slot];
    if (place >= 0 && storages[place]->buffer == &_Py_NoneStruct) storages[place]->buffer = held(items_of(buffers)[slot]);
  }
  int (*take_errors)(void) = given.ufunc_api[GET_FLOAT_ERRORS];
  // A profile lists the kernels, and not the loops that they call on each block.
  Watching watched = watching;
  watching = UNWATCHED, update_simply_on(), take_errors();
  while (word < end) word = run_kernel(word, buffers, span_of(args[2]).start);
  int errors = take_errors();
  watching = watched, update_simply_on();
  let_go(buffers);
  return leave_array_call(PyLong_FromLongLong(errors));
}

PyMethodDef running_functions[] = {{"run_plan", run_plan, METH_FASTCALL}, {NULL}};
