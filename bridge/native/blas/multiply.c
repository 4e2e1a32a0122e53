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

// Cᵀ = Bᵀ·Aᵀ
static Product transposed(const Product *product, Axis room[4][MAX_RANK]) {
  return (Product){{product->data[B], product->data[A], product->data[C]},
                   {product->type[B], product->type[A], product->type[C]},
                   swap_operands(product->batch, room[0]), swap_operands(product->cols, room[1]),
                   swap_operands(product->rows, room[2]), swap_operands(product->depth, room[3])};
}

static Kernel skinny_kernel(const Product *product) {
  Type type = product->type[B];
  int32_t parts = parts_of(product);
  if (product->rows.size > SKINNY_ROWS / parts || product->depth.rank > 1) return NULL;
  if (!has_vector_load(component_type(type)) || is_complex(type) != (parts == 2)) return NULL;
  if (product->depth.size >= MIN_STREAM && inner_stride(&product->depth, B) == type_bytes(type))
    return multiply_by_dots;
  if (product->cols.rank == 1 && product->cols.size >= MIN_STREAM &&
      inner_stride(&product->cols, B) == type_bytes(type) &&
      is_complex(product->type[A]) == is_complex(type))
    return multiply_by_rows;
  return NULL;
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

// Nanoseconds for one matrix, fitted to a grid of thin products on one core. Only ratios matter.
static double cost_of(Kernel kernel, const Product *product) {
  int32_t parts = parts_of(product);
  double rows = product->rows.size, cols = product->cols.size, depth = product->depth.size;
  if (kernel == multiply_packed) {
    double tall = __builtin_ceil(rows * parts / TILE_ROWS) * TILE_ROWS;
    double wide = __builtin_ceil(cols * parts / TILE_COLS) * TILE_COLS;
    return 120 + (parts == 2 ? 2.9 : 1.2) * rows * cols + (parts == 2 ? 1 : 1.3) * (tall + wide) * depth +
           0.22 * tall * wide * depth / LANES;
  }
  bool dots = kernel == multiply_by_dots;
  double reading = dots && reads_in_place(product) ? 0 : 1.8 * parts * rows * depth;
  return 90 + (dots ? 7.5 : 3) * rows * cols + reading + 0.5 * rows * cols * depth * parts * parts / LANES;
}

static bool beats_numpy(Kernel kernel, const Product *product) {
  // These are little more than scaling, which NumPy vectorises.
  if (product->depth.size <= 2 && min(product->rows.size, product->cols.size) < TILE_ROWS) return false;
  double term = product->type[C] == F16 ? 3 : is_complex(product->type[C]) ? 1.5 : 1.2;
  double theirs = 10 + (double)product->rows.size * product->cols.size * (2 + term * product->depth.size);
  return kernel && cost_of(kernel, product) < 0.7 * theirs;
}

bool ENTRY(const Product *given, Mode mode) {
  Axis room[4][MAX_RANK];
  Product flipped = transposed(given, room);
  bool wide = given->rows.size <= given->cols.size;
  const Product *product = wide ? given : &flipped;
  Kernel kernel = skinny_kernel(product);
  if (!kernel && !suits_plain_loops(given)) {
    kernel = multiply_packed;
    product = packs_better_transposed(given) ? &flipped : given;
  }
  if (mode != ALWAYS && !beats_numpy(kernel, product)) return false;
  if (mode == ONLY_ASK) return true;
  if (!kernel) return multiply_directly(given), true;
  Scratch *scratch = bind_scratch(product);
  for (int32_t batch = 0; batch < product->batch.size; batch++) {
    char *data[3];
    for (Operand x = A; x <= C; x++) data[x] = product->data[x] + offset_of(&product->batch, x, batch);
    kernel(product, scratch, data);
  }
  return true;
}
