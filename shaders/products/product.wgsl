// What the kernels for C = A·B share: where the matrices lie, and how a sum is stored.
//
// The host declares `Cell`, in which A and B are stored, and adds product_store.wgsl or
// arrays/epilogue.wgsl. Strides count elements, and wrap if negative.
// The depth is cut into `parts` of `span`, each with its own C.

struct Parameters {
  first_group: u32, rows: u32, cols: u32, depth: u32, batch_rank: u32,
  span: u32, parts: u32, lanes: u32, accumulate: u32,
  a_offset: u32, a_row: u32, a_depth: u32, matrices: u32,
  b_offset: u32, b_col: u32, b_depth: u32, b_along_depth: u32,
  c_offset: u32, c_row: u32, c_col: u32, c_part: u32,
  // Innermost first: the size, then the strides of A, B and C.
  batch: array<vec4u, 12>,
  fused: Fused,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> a: array<Cell>;
@group(0) @binding(2) var<storage, read> b: array<Cell>;

// One part of one matrix product.
struct Place { a: u32, b: u32, c: u32, depth: u32 }

fn place_of(index: u32) -> Place {
  let part = index % p.parts;
  let skipped = part * p.span;
  var base = vec3u(p.a_offset, p.b_offset, p.c_offset);
  base += vec3u(skipped * p.a_depth, skipped * p.b_depth, part * p.c_part);
  var matrix = index / p.parts;
  for (var axis = 0u; axis < p.batch_rank; axis++) {
    base += matrix % p.batch[axis].x * p.batch[axis].yzw;
    matrix /= p.batch[axis].x;
  }
  return Place(base.x, base.y, base.z, min(p.span, p.depth - skipped));
}

fn store(base: u32, row: u32, col: u32, value: f32) {
  if (row >= p.rows || col >= p.cols) { return; }
  finish(base + row * p.c_row + col * p.c_col, value);
}
