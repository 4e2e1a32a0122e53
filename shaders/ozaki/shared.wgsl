// What the kernels of bridge/devices/webgpu/products/ozaki.py share. Each has `count` threads.
//
// A line is a row of A or a column of B. Scaled by 2⁶²⁻ᵉˣᵖᵒⁿᵉⁿᵗ, its length is below 2⁶².
//
// The host declares MODULI: for each, itself, 2²¹ and 2⁴² modulo it, and the inverse of the others'
// product. Those products are WEIGHTS, and after them comes minus the product of all.

struct Parameters {
  first_group: u32, count: u32, rows: u32, cols: u32, depth: u32,
  // The depth is cut into parts, and the lines are padded to an even number.
  parts: u32, span: u32,
  // The planes of this pass. There is one for each modulus, and one more for magnitudes.
  first_plane: u32, planes: u32,
  // How many elements a workgroup of repair.wgsl looks at.
  run: u32, zero: u32,
  // Each stack's strides and its offset. B is transposed, and a kernel for one operand has that as A.
  a: vec4u, b: vec4u, c: vec4u,
}

@group(0) @binding(0) var<uniform> p: Parameters;

const MAGNITUDES = 16u;
// The exponent of a line with NaN or Inf.
const NOT_FINITE = FAR;

fn hidden_zero() -> u32 { return p.zero; }
fn even(count: u32) -> u32 { return count + count % 2u; }
fn offset_in(stack: vec4u, at: vec3u) -> u32 { return dot(stack, vec4u(at, 1u)); }

// The matrix, row and column of an element of C.
fn place_of(index: u32) -> vec3u { return vec3u(index / p.cols / p.rows, index / p.cols % p.rows, index % p.cols); }
