// The kernels of the product family: NumPy's entry points, and the ufuncs' inner loops.
#include "memo.h"
#include "profile.h"

// What the innermost call that was left to NumPy allows our loop, and whether that ran.
typedef struct {
  double min_flops;
  bool spares_thin, ran;
} LoopState;
static LoopState loop = {__builtin_inf()};

static Hook *matmul_hook, *vecdot_hook;

static Outcome run_loop(const Hook *hook, char **data, Axis batch, Axis rows, Axis depth, Axis cols, bool conjugates) {
  double flops = 2.0 * batch.size * rows.size * depth.size * cols.size;
  bool c_repeats = (rows.size > 1 && !rows.stride[C]) || (cols.size > 1 && !cols.stride[C]) ||
                   (batch.size > 1 && !batch.stride[C]);
  if (flops == 0 || flops < loop.min_flops || c_repeats) return PASSED;

  // A batch that shares one B is just more rows, and one that shares a vector A is more columns.
  if (batch.size > 1 && !batch.stride[A] && batch.stride[B] && cols.size == 1) cols = batch, batch.size = 1;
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
  static const Scaling CONJUGATE_A = {.alpha = {1, 0}, .conjugate = {[A] = true}};
  Product product = {{data[A], data[B], data[C]}, {type, type, type}, make_group(&batch, !fold),
                     fold ? make_group(folded, folded_rank) : make_group(&rows, rows.size > 1),
                     make_group(&cols, cols.size > 1), make_group(&depth, depth.size > 1),
                     conjugates && is_complex(type) ? &CONJUGATE_A : NULL};
  if (loop.spares_thin && !beats_numpy(&product, &bound.thin)) return PASSED;
  multiply(&product, workspace);
  loop.ran = true;
  return TAKEN;
}

#define BATCH (Axis){sizes[0], {steps[0], steps[1], steps[2]}}
#define ABSENT (Axis){1}

// (m,k),(k,n)->(m,n)
static Outcome matmul_loop(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return run_loop(hook, data, BATCH, (Axis){sizes[1], {steps[3], 0, steps[7]}}, (Axis){sizes[2], {steps[4], steps[5], 0}},
                  (Axis){sizes[3], {0, steps[6], steps[8]}}, false);
}

// (k),(k)->()
static Outcome vecdot_loop(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return run_loop(hook, data, BATCH, ABSENT, (Axis){sizes[1], {steps[3], steps[4], 0}}, ABSENT, true);
}

// (m,k),(k)->(m)
static Outcome matvec_loop(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return run_loop(hook, data, BATCH, (Axis){sizes[1], {steps[3], 0, steps[6]}}, (Axis){sizes[2], {steps[4], steps[5], 0}},
                  ABSENT, false);
}

// (k),(k,n)->(n)
static Outcome vecmat_loop(const Hook *hook, char **data, const Py_ssize_t *sizes, const Py_ssize_t *steps) {
  return run_loop(hook, data, BATCH, ABSENT, (Axis){sizes[1], {steps[3], steps[4], 0}},
                  (Axis){sizes[2], {0, steps[5], steps[6]}}, true);
}

// vdot has no inner loop, but on flattened operands it is vecdot.
static PyObject *vdot_as_vecdot(PyObject *const *operands) {
  PyObject *flat[2] = {PyObject_CallMethod(operands[0], "reshape", "i", -1)}, *result = NULL;
  flat[1] = flat[0] ? PyObject_CallMethod(operands[1], "reshape", "i", -1) : NULL;
  if (flat[1]) result = call_saved(&(Call){vecdot_hook, bound.vecdot, {flat, 2}});
  Py_DecRef(flat[0]), Py_DecRef(flat[1]);
  return result;
}

// A function without our inner loop becomes the one that has it, where the operands allow.
INLINE PyObject *call_numpy(const Call *call, const Arguments *given, const Sized *sized) {
  if (sized->flops < loop.min_flops) return call_saved(call);
  if (sized->kind == PLAIN && matmul_hook) return call_saved(&(Call){matmul_hook, bound.matmul, *given});
  return sized->is_plain_vdot && vecdot_hook ? vdot_as_vecdot(given->args) : call_saved(call);
}

// NumPy runs with no Python frame of ours above it, so its warnings point at the user's line.
INLINE PyObject *leave_to_numpy(const Call *call, const Arguments *given, const Sized *sized, Kept kept,
                                double started) {
  LoopState outer = loop;
  loop = (LoopState){kept.loop_min_flops, kept.spares_thin};
  PyObject *result = call_numpy(call, given, sized);
  PyObject *note = loop.ran ? kept.loop_note : kept.note;
  loop = outer;
  if (!result || started < 0 || record_call(call->hook->op, note, given, sized, result, read_clock() - started))
    return result;
  return Py_DecRef(result), NULL;
}

// The call's result, or the verdict that NumPy makes it.
static PyObject *ask_python(const Hook *hook, const Rules *rules, const Arguments *given) {
  PyObject *known = find_in_memo(rules, hook->op, given);
  if (!known) return call_with(hook->handler, given);
  if (known->type == bound.kept) return known;
  PyObject *result = PyObject_Vectorcall(known, given->args + given->count - 2, 2, NULL);
  return Py_DecRef(known), result;
}

// `given` are the call's own arguments, with `self` put first for a method.
static PyObject *route(const Call *call, const Rules *rules, const Arguments *given, Sized sized) {
  const Kept *kept = look_up(rules, sized.kind, sized.flops);
  double started = watching == PROFILING ? read_clock() : -1;
  if (kept) return leave_to_numpy(call, given, &sized, *kept, started);
  PyObject *verdict = ask_python(call->hook, rules, given);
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

static PyObject *on_vector_product(const Call *call, const Rules *rules) {
  if (call->self == bound.vecdot) vecdot_hook = call->hook;
  return route(call, rules, &call->given, size_vector_product(&call->given));
}

static PyObject *on_vdot(const Call *call, const Rules *rules) {
  return route(call, rules, &call->given, size_vdot(&call->given));
}

const Kernel product_kernels[] = {
    {"matmul", on_matmul}, {"dot", on_dot}, {"ndarray.dot", on_dot_method}, {"inner", on_inner},
    {"einsum", on_einsum}, {"vecdot", on_vector_product}, {"matvec", on_vector_product},
    {"vecmat", on_vector_product}, {"vdot", on_vdot}, {"matmul loop", matmul_loop}, {"vecdot loop", vecdot_loop},
    {"matvec loop", matvec_loop}, {"vecmat loop", vecmat_loop}, {NULL},
};
