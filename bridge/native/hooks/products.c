// The kernels of the product family: NumPy's entry points, and matmul's inner loops.
#include "recording.h"

// What the innermost call that was left to NumPy allows our loop, and whether that ran.
typedef struct {
  double min_flops;
  bool spares_thin, ran;
} LoopState;
static LoopState loop = {__builtin_inf()};

static Hook *matmul_hook;

static bool matmul_loop(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  Axis batch = {sizes[0], {steps[0], steps[1], steps[2]}};
  Axis rows = {sizes[1], {steps[3], 0, steps[7]}};
  Axis depth = {sizes[2], {steps[4], steps[5], 0}};
  Axis cols = {sizes[3], {0, steps[6], steps[8]}};
  double flops = 2.0 * batch.size * rows.size * depth.size * cols.size;
  bool c_repeats = (rows.size > 1 && !rows.stride[C]) || (cols.size > 1 && !cols.stride[C]) ||
                   (batch.size > 1 && !batch.stride[C]);
  if (flops == 0 || flops < loop.min_flops || c_repeats) return false;

  // A batch that shares one B is just more rows.
  bool fold = batch.size > 1 && !batch.stride[B];
  Axis folded[2] = {batch, rows};
  int32_t folded_rank = rows.size > 1 ? 2 : 1;
  if (fold && rows.size > 1 && batch.stride[A] == rows.size * rows.stride[A] &&
      batch.stride[C] == rows.size * rows.stride[C]) {
    folded[0] = rows;
    folded[0].size *= batch.size;
    folded_rank = 1;
  }
  Type type = hook->parameter;
  Product product = {{data[A], data[B], data[C]}, {type, type, type}, make_group(&batch, !fold),
                     fold ? make_group(folded, folded_rank) : make_group(&rows, rows.size > 1),
                     make_group(&cols, cols.size > 1), make_group(&depth, depth.size > 1)};
  if (loop.spares_thin && !beats_numpy(&product, &bound.thin)) return false;
  multiply(&product, workspace);
  return loop.ran = true;
}

// NumPy runs with no Python frame of ours above it, so its warnings point at the user's line.
INLINE PyObject *leave_to_numpy(const Call *call, const Arguments *given, const Sized *sized, Kept kept,
                                double started) {
  LoopState outer = loop;
  loop = (LoopState){kept.loop_min_flops, kept.spares_thin};
  // On plain operands dot is matmul, and only matmul has our loop.
  bool as_matmul = sized->kind == PLAIN && matmul_hook && sized->flops >= kept.loop_min_flops;
  PyObject *result = call_saved(as_matmul ? &(Call){matmul_hook, bound.matmul, *given} : call);
  PyObject *note = loop.ran ? kept.loop_note : kept.note;
  loop = outer;
  if (!result || started < 0 || record_call(call->hook->op, note, given, sized, result, read_clock() - started))
    return result;
  return Py_DecRef(result), NULL;
}

// `given` are the call's own arguments, with `self` put first for a method.
static PyObject *route(const Call *call, const Rules *rules, const Arguments *given, Sized sized) {
  const Kept *kept = look_up(rules, sized.kind, sized.flops);
  double started = is_profiling() ? read_clock() : -1;
  if (kept) return leave_to_numpy(call, given, &sized, *kept, started);
  PyObject *verdict = call_with(call->hook->handler, given);
  if (!verdict || verdict->type != bound.kept) return verdict;
  PyObject *result = leave_to_numpy(call, given, &sized, read_kept(verdict), started);
  Py_DecRef(verdict);
  return result;
}

static PyObject *on_matmul(const Call *call, const Rules *rules) {
  matmul_hook = call->hook;
  return route(call, rules, &call->given, size_matmul(&call->given));
}

static PyObject *on_dot(const Call *call, const Rules *rules) {
  return route(call, rules, &call->given, size_dot(&call->given));
}

static PyObject *on_dot_method(const Call *call, const Rules *rules) {
  const Arguments *own = &call->given;
  size_t all = own->count + (own->keywords ? PyTuple_Size(own->keywords) : 0);
  if (all < 1 || all > 2) return call_saved(call);
  Arguments given = {(PyObject *[]){call->self, own->args[0], all == 2 ? own->args[1] : NULL}, own->count + 1,
                     own->keywords};
  return route(call, rules, &given, size_dot(&given));
}

static PyObject *on_inner(const Call *call, const Rules *rules) {
  return route(call, rules, &call->given, size_inner(&call->given));
}

static PyObject *on_einsum(const Call *call, const Rules *rules) {
  return route(call, rules, &call->given, size_einsum(&call->given));
}

const Kernel product_kernels[] = {
    {"matmul", on_matmul}, {"dot", on_dot}, {"ndarray.dot", on_dot_method}, {"inner", on_inner},
    {"einsum", on_einsum}, {"matmul loop", matmul_loop}, {NULL},
};
