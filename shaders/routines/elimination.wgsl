// What the kernels of Gaussian elimination share. They work in place, on blocks A, B and C of one stack.
//
// Each element has its terms taken off one by one, as in LAPACK's reference code. So a real LU has
// the bits that NumPy's has, and is singular where that is.
//
// The host declares `Number` and its functions.

struct Parameters {
  first_group: u32, matrices: u32, rows: u32, cols: u32, width: u32, lanes: u32,
  // The number of A's first column, and how many pivots a matrix has.
  first: u32, order: u32,
  is_pivoted: u32, is_hermitian: u32, is_substituting: u32, zero: u32,
  // The strides of each block, and its offset.
  a: vec4u, b: vec4u, c: vec4u,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read_write> stack: array<Number>;
// For each row, the one that it changed places with.
@group(0) @binding(2) var<storage, read_write> pivots: array<u32>;

fn hidden_zero() -> u32 { return p.zero; }
fn at(block: vec4u, matrix: u32, row: u32, col: u32) -> u32 { return dot(block, vec4u(matrix, row, col, 1u)); }

fn swap(one: u32, other: u32) {
  let kept = stack[one];
  stack[one] = stack[other];
  stack[other] = kept;
}
