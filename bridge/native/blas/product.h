// The normal form of a product, as bridge/products/normal_form.py describes it.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
// V8 optimises a function between calls, never during one, so hot loops must return often.
#define HOT static __attribute__((noinline))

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
  char *data[3];
  Type type[3];
  Group batch, rows, cols, depth;
} Product;

// Rounding to float16 is the only step for which NumPy reports floating-point errors on WASM.
enum { OVERFLOWED = 1, UNDERFLOWED = 2 };
extern int32_t rounding_flags;

enum { WORKSPACE_BYTES = 2 << 20 };
extern char *workspace;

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

// On some thin products NumPy's plain loops are as fast as ours, or faster.
typedef enum { ALWAYS, IF_FASTER, ONLY_ASK } Mode;

// Overwrites C, which must not overlap A or B, and sets the rounding flags. No group may be empty.
// Returns whether it did, or under ONLY_ASK whether it would have under IF_FASTER.
bool multiply(Product product, Mode mode);

bool multiply_f32(const Product *product, Mode mode);
bool multiply_f64(const Product *product, Mode mode);
bool multiply_i32(const Product *product, Mode mode);
