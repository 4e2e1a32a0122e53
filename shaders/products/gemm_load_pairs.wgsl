// A loader for gemm.wgsl that reads two elements at a time and checks no bounds. It needs a tile
// of 128 × 128, matrices at least that large, even sizes and strides, and an unsplit depth.
// Each thread stages two whole quads, since writes to the components of one vector would race.

var<private> a_next: u32;
var<private> b_next: u32;
var<private> a_quads: mat2x4f;
var<private> b_quads: mat2x4f;

fn lines_of(quad: u32) -> vec4u { return 2u * quad + vec4u(0u, 1u, 32u, 33u); }

// A tile at the edge moves back over its neighbour.
fn origin_of(first: u32, count: u32) -> u32 { return min(first, count - 128u); }

fn depth_of(place: Place) -> u32 { return p.depth; }

// The first quad and depth that a thread stages. Its second is one deeper, or 64 lines on.
fn slot_of(thread: u32, along_depth: bool) -> vec2u {
  if (along_depth) { return vec2u(thread / 8u, thread % 8u * 2u); }
  return vec2u(thread % 16u, thread / 16u);
}

fn first_pair(thread: u32, along_depth: bool, start: u32, strides: vec2u) -> u32 {
  let slot = slot_of(thread, along_depth);
  let line = slot.x / 16u * 64u + lines_of(slot.x % 16u).x;
  return (start + line * strides.x + slot.y * strides.y) / 2u;
}

fn begin(thread: u32, place: Place, first_row: u32, first_col: u32) {
  a_next = first_pair(thread, A_ALONG_DEPTH, place.a + first_row * p.a_row, vec2u(p.a_row, p.a_depth));
  b_next = first_pair(thread, B_ALONG_DEPTH, place.b + first_col * p.b_col, vec2u(p.b_col, p.b_depth));
}

// Where a thread's four pairs lie, from its first.
fn spread(along_depth: bool, line_stride: u32) -> vec4u {
  if (along_depth) { return lines_of(0u) * (line_stride / 2u); }
  return vec4u(0u, 16u, 32u, 48u);
}

fn as_quads(along_depth: bool, pairs: mat4x2f) -> mat2x4f {
  if (along_depth) { return transpose(pairs); }
  return mat2x4f(vec4f(pairs[0], pairs[1]), vec4f(pairs[2], pairs[3]));
}

fn fetch(thread: u32, start: u32, depth: u32) {
  a_quads = mat2x4f();
  b_quads = mat2x4f();
  if (start + slot_of(thread, A_ALONG_DEPTH).y < depth) {
    let at = a_next + spread(A_ALONG_DEPTH, p.a_row);
    a_quads = as_quads(A_ALONG_DEPTH, mat4x2f(a[at.x], a[at.y], a[at.z], a[at.w]));
  }
  if (start + slot_of(thread, B_ALONG_DEPTH).y < depth) {
    let at = b_next + spread(B_ALONG_DEPTH, p.b_col);
    b_quads = as_quads(B_ALONG_DEPTH, mat4x2f(b[at.x], b[at.y], b[at.z], b[at.w]));
  }
  a_next += STEP / 2u * select(p.a_depth, 1u, A_ALONG_DEPTH);
  b_next += STEP / 2u * select(p.b_depth, 1u, B_ALONG_DEPTH);
}

fn stage(thread: u32) {
  let a_slot = slot_of(thread, A_ALONG_DEPTH);
  let b_slot = slot_of(thread, B_ALONG_DEPTH);
  let a_at = a_slot.y * A_PITCH + a_slot.x;
  let b_at = b_slot.y * B_PITCH + b_slot.x;
  a_tile[a_at] = a_quads[0];
  a_tile[a_at + select(16u, A_PITCH, A_ALONG_DEPTH)] = a_quads[1];
  b_tile[b_at] = b_quads[0];
  b_tile[b_at + select(16u, B_PITCH, B_ALONG_DEPTH)] = b_quads[1];
}
