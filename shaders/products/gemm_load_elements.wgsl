// A loader for gemm.wgsl that takes any strides. Each thread stages one quad for each 64 lines.

var<private> a_next: u32;
var<private> b_next: u32;
var<private> a_near: vec4f;
var<private> a_far: vec4f;
var<private> b_near: vec4f;
var<private> b_far: vec4f;

// A quad's lines lie 16 apart, so that neighbouring threads load and store neighbouring elements.
fn lines_of(quad: u32) -> vec4u { return quad + vec4u(0u, 16u, 32u, 48u); }

fn origin_of(first: u32, count: u32) -> u32 { return first; }

fn depth_of(place: Place) -> u32 { return place.depth; }

// The quad and the depth that a thread stages.
fn slot_of(thread: u32, along_depth: bool) -> vec2u {
  let slot = vec2u(thread % 16u, thread / 16u);
  return select(slot, slot.yx, along_depth);
}

fn begin(thread: u32, place: Place, first_row: u32, first_col: u32) {
  let a_slot = slot_of(thread, A_ALONG_DEPTH);
  let b_slot = slot_of(thread, B_ALONG_DEPTH);
  a_next = place.a + (first_row + a_slot.x) * p.a_row + a_slot.y * p.a_depth;
  b_next = place.b + (first_col + b_slot.x) * p.b_col + b_slot.y * p.b_depth;
}

fn a_quad(first: u32) -> vec4f {
  let at = a_next + lines_of(first) * p.a_row;
  return vec4f(a_at(at.x), a_at(at.y), a_at(at.z), a_at(at.w));
}

fn b_quad(first: u32) -> vec4f {
  let at = b_next + lines_of(first) * p.b_col;
  return vec4f(b_at(at.x), b_at(at.y), b_at(at.z), b_at(at.w));
}

fn fetch(thread: u32, start: u32, depth: u32) {
  a_near = vec4f();
  a_far = vec4f();
  b_near = vec4f();
  b_far = vec4f();
  if (start + slot_of(thread, A_ALONG_DEPTH).y < depth) {
    a_near = a_quad(0u);
    if (TALL) { a_far = a_quad(64u); }
  }
  if (start + slot_of(thread, B_ALONG_DEPTH).y < depth) {
    b_near = b_quad(0u);
    if (WIDE) { b_far = b_quad(64u); }
  }
  a_next += STEP * p.a_depth;
  b_next += STEP * p.b_depth;
}

fn stage(thread: u32) {
  let a_slot = slot_of(thread, A_ALONG_DEPTH);
  let b_slot = slot_of(thread, B_ALONG_DEPTH);
  a_tile[a_slot.y * A_PITCH + a_slot.x] = a_near;
  b_tile[b_slot.y * B_PITCH + b_slot.x] = b_near;
  if (TALL) { a_tile[a_slot.y * A_PITCH + a_slot.x + 16u] = a_far; }
  if (WIDE) { b_tile[b_slot.y * B_PITCH + b_slot.x + 16u] = b_far; }
}
