// Chooses a kernel for a product. Compiled once for each accumulator type; see scalar.h.
#include "direct.h"
#include "gemm.h"
#include "gemv.h"

enum { MAX_RANK = 32, MIN_STREAM = 16 };

_Static_assert(MIN_STREAM >= NARROW_STRIP * LANES, "a stream must fill a strip");

typedef void (*Kernel)(const Product *, Scratch *, char *const[3]);

static Group swap_operands(Group group, Axis *room) {
  for (int32_t i = 0; i < group.rank; i++) {
    const int32_t *stride = group.axes[i].stride;
    room[i] = (Axis){group.axes[i].size, {stride[B], stride[A], stride[C]}};
  }
  group.axes = room;
  return group;
}

typedef struct {
  Product product;
  Axis axes[4][MAX_RANK];
  Scaling scaling;
} Transposed;

// Cᵀ = Bᵀ·Aᵀ
static const Product *transposed(const Product *product, Transposed *room) {
  const Scaling *scaling = product->scaling;
  if (scaling)
    room->scaling = (Scaling){scaling->alpha, scaling->beta, {scaling->conjugate[B], scaling->conjugate[A]}};
  room->product = (Product){
      {product->data[B], product->data[A], product->data[C]},
      {product->type[B], product->type[A], product->type[C]},
      swap_operands(product->batch, room->axes[0]), swap_operands(product->cols, room->axes[1]),
      swap_operands(product->rows, room->axes[2]), swap_operands(product->depth, room->axes[3]),
      scaling ? &room->scaling : NULL};
  return &room->product;
}

static Kernel skinny_kernel(const Product *product) {
  Type type = product->type[B];
  int32_t parts = parts_of(product);
  if (product->rows.size > SKINNY_ROWS / parts || product->depth.rank > 1) return NULL;
  if (!has_vector_load(component_type(type)) || is_complex(type) != (parts == 2)) return NULL;
  bool suits_dots = product->depth.size >= MIN_STREAM && inner_stride(&product->depth, B) == type_bytes(type);
  bool suits_rows = product->cols.rank == 1 && product->cols.size >= MIN_STREAM &&
                    inner_stride(&product->cols, B) == type_bytes(type) &&
                    is_complex(product->type[A]) == is_complex(type);
  // Both hold for sliding windows.
  if (suits_dots && !(suits_rows && product->cols.size > product->depth.size)) return multiply_by_dots;
  return suits_rows ? multiply_by_rows : NULL;
}

static bool suits_plain_loops(const Product *product) {
  int32_t rows = product->rows.size, cols = product->cols.size, depth = product->depth.size;
  if (product->rows.rank > 1 || product->cols.rank > 1 || product->depth.rank > 1) return false;
  double outputs = (double)rows * cols;
  return outputs <= 3 || outputs * depth <= 48 || (min(rows, cols) == 1 && depth < MIN_STREAM);
}

// Tiles are wide, and are stored fastest where C's columns are adjacent.
static bool packs_better_transposed(const Product *product) {
  int32_t bytes = type_bytes(product->type[C]);
  if (product->cols.size <= TILE_ROWS) return product->rows.size > product->cols.size;
  return inner_stride(&product->cols, C) != bytes && inner_stride(&product->rows, C) == bytes &&
         product->rows.size >= TILE_COLS;
}

// A kernel, or NULL for the plain loops, and the product as that takes it.
typedef struct {
  Kernel kernel;
  const Product *product;
} Method;

static Method method_for(const Product *given, Transposed *room) {
  if (!given->must_pack) {
    const Product *wide = given->rows.size <= given->cols.size ? given : transposed(given, room);
    Kernel skinny = skinny_kernel(wide);
    if (skinny) return (Method){skinny, wide};
    if (suits_plain_loops(given)) return (Method){NULL, given};
  }
  return (Method){multiply_packed, packs_better_transposed(given) ? transposed(given, room) : given};
}

static Rounding carry_out(const Product *given, void *workspace) {
  if (NATIVE != I32 && given->scaling) apply_beta(given);
  Transposed room;
  Method method = method_for(given, &room);
  const Product *product = method.product;
  if (!method.kernel) return multiply_directly(product);
  Scratch *scratch = bind_scratch(product, workspace);
  for (int32_t batch = 0; batch < product->batch.size; batch++) {
    char *data[3];
    for (Operand x = A; x <= C; x++) data[x] = product->data[x] + offset_of(&product->batch, x, batch);
    method.kernel(product, scratch, data);
  }
  return scratch->epilogue.rounding;
}

// For one matrix.
static double cost_of(Method method, const ThinCosts *costs) {
  const Product *product = method.product;
  int32_t parts = parts_of(product);
  double rows = product->rows.size, cols = product->cols.size, depth = product->depth.size;
  if (method.kernel == multiply_packed) {
    double tall = __builtin_ceil(rows * parts / TILE_ROWS) * TILE_ROWS;
    double wide = __builtin_ceil(cols * parts / TILE_COLS) * TILE_COLS;
    double store = parts == 2 ? costs->packed_complex_store : costs->packed_store;
    double read = parts == 2 ? costs->packed_complex_read : costs->packed_read;
    return costs->packed_call + store * rows * cols + read * (tall + wide) * depth +
           costs->packed_term * tall * wide * depth / LANES;
  }
  bool dots = method.kernel == multiply_by_dots;
  double reading = dots && reads_in_place(product) ? 0 : costs->skinny_read * parts * rows * depth;
  return costs->skinny_call + (dots ? costs->dots_store : costs->rows_store) * rows * cols + reading +
         costs->skinny_term * rows * cols * depth * parts * parts / LANES;
}

static bool is_faster(const Product *product, const ThinCosts *costs) {
  // These are little more than scaling, which NumPy vectorises, and they leave our tiles ragged.
  bool is_ragged = product->cols.size < 2 * TILE_ROWS && product->cols.size % TILE_ROWS;
  if (product->depth.size <= 2 && (product->rows.size < TILE_ROWS || is_ragged)) return false;
  Type type = product->type[C];
  double term = type == F16 ? costs->numpy_half_term : is_complex(type) ? costs->numpy_complex_term : costs->numpy_term;
  double outputs = (double)product->rows.size * product->cols.size;
  double theirs = costs->numpy_call + outputs * (costs->numpy_store + term * product->depth.size);
  Transposed room;
  Method method = method_for(product, &room);
  return method.kernel && cost_of(method, costs) < costs->margin * theirs;
}

static bool packs(const Product *product) {
  Transposed room;
  return method_for(product, &room).kernel == multiply_packed;
}

const Accumulator ACCUMULATOR = {carry_out, is_faster, packs};
