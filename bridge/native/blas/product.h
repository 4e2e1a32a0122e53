// The normal form of a product, as bridge/products/normal_form.py describes it.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
// V8 optimises a function between calls, never during one, so hot loops must return often.
#define HOT static __attribute__((noinline))
#define UNROLL _Pragma("clang loop unroll(full)")
// For what the modules that load later share with the first. All of Pyodide's share one namespace.
#define SHARED(name) name __asm__("bridge_" #name) __attribute__((visibility("default")))

// The order is that of ELEMENT_TYPES in bridge/products/descriptor.py.
typedef enum { BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64, C64, C128 } Type;
typedef enum { A, B, C } Operand;

typedef struct {
  int32_t size;
  int32_t stride[3];  // bytes, for each Operand
} Axis;

// Axes that together act as one index, outermost first.
typedef struct {
  const Axis *axes;
  int32_t rank;
  int32_t size;
} Group;

typedef struct {
  double real, imaginary;
} Factor;

// C = alpha·A·B + beta·C, as in BLAS: with a beta of 0, C is not read. For float32 and wider.
typedef struct {
  Factor alpha, beta;
  bool conjugate[2];  // for A and B
} Scaling;

typedef struct {
  char *data[3];
  Type type[3];
  Group batch, rows, cols, depth;
  const Scaling *scaling;  // NULL for C = A·B
  bool must_pack;          // since it is a tile of a product that would be, and must sum alike
} Product;

// Rounding to float16 is the only step for which NumPy reports floating-point errors on WASM.
typedef int32_t Rounding;
enum { OVERFLOWED = 1, UNDERFLOWED = 2 };

// The kernels keep no state. All that they need lies in a workspace, which one product uses at a time.
enum { WORKSPACE_BYTES = 2 << 20 };

INLINE int32_t min(int32_t x, int32_t y) { return x < y ? x : y; }
INLINE bool is_complex(Type type) { return type >= C64; }
INLINE Type component_type(Type type) { return type == C64 ? F32 : type == C128 ? F64 : type; }

INLINE int32_t type_bytes(Type type) {
  static const int8_t bytes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8, 8, 16};
  return bytes[type];
}

INLINE int32_t inner_stride(const Group *group, Operand operand) {
  return group->rank ? group->axes[group->rank - 1].stride[operand] : 0;
}

INLINE int32_t offset_of(const Group *group, Operand operand, int32_t index) {
  if (group->rank <= 1) return index * inner_stride(group, operand);
  int32_t offset = 0;
  for (int32_t axis = group->rank - 1; axis >= 0; axis--) {
    offset += index % group->axes[axis].size * group->axes[axis].stride[operand];
    index /= group->axes[axis].size;
  }
  return offset;
}

Group make_group(const Axis *axes, int32_t rank);

// A descriptor is int32: three types, then for each of batch, rows, cols and depth a rank and that
// many axes. The product points into it, and has no data yet.
Product described(const int32_t *descriptor);

// C must not overlap A or B, and no group may be empty.
Rounding multiply(const Product *product, void *workspace);
// The same with the first module's workspace, so that one build of another serves every engine.
extern __typeof__(void(const Product *)) SHARED(multiply_here);

// The fields of ThinCosts in bridge/routing/costs.py.
#define THIN_COSTS(X)                                                                             \
  X(packed_call) X(packed_store) X(packed_complex_store) X(packed_read) X(packed_complex_read)    \
  X(packed_term) X(skinny_call) X(dots_store) X(rows_store) X(skinny_read) X(skinny_term)         \
  X(numpy_call) X(numpy_store) X(numpy_term) X(numpy_half_term) X(numpy_complex_term) X(margin)

typedef struct {
#define FIELD(name) double name;
  THIN_COSTS(FIELD)
#undef FIELD
} ThinCosts;

// On some thin products NumPy's plain loops are as fast as ours, or faster.
bool beats_numpy(const Product *product, const ThinCosts *costs);

// Whether the packed kernel takes it, whose order of summing depends on nothing but the depth.
bool is_packed(const Product *product);

// multiply.c defines one of these for each accumulator type.
typedef struct {
  Rounding (*multiply)(const Product *, void *workspace);
  bool (*beats_numpy)(const Product *, const ThinCosts *);
  bool (*is_packed)(const Product *);
} Accumulator;
extern const Accumulator in_f32, in_f64, in_i32;
