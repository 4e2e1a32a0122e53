// A loader for gemm.wgsl that reads vec4s, for operands whose sizes and strides are multiples of 4.
//
// A thread stages a block of 4 lines × 4 depths: the first TILE_ROWS threads of A, the next of B.
// Whole vectors are stored, since writes to the components of one vector would race.

var<private> next: u32;
var<private> block: mat4x4f;

fn lines_of(quad: u32) -> vec4u { return 4u * quad + vec4u(0u, 1u, 2u, 3u); }

// The quad and the first depth of a thread's block, chosen for whole sectors and distinct banks.
fn slot_of(thread: u32, lines: u32, along_depth: bool) -> vec2u {
  if (along_depth) {
    let quad = (thread / 2u) % 4u + thread / 16u * 4u;
    return vec2u(quad, 4u * (thread % 2u) + (thread & 8u));
  }
  return vec2u(thread % (lines / 4u), thread / (lines / 4u) * 4u);
}

fn a_slot(thread: u32) -> vec2u { return slot_of(thread % TILE_ROWS, TILE_ROWS, A_ALONG_DEPTH); }
fn b_slot(thread: u32) -> vec2u { return slot_of(thread % TILE_COLS, TILE_COLS, B_ALONG_DEPTH); }

// Lines past the edge repeat the last ones; their sums are never stored.
fn begin(thread: u32, place: Place, first_row: u32, first_col: u32) {
  if (thread < TILE_ROWS) {
    let row = min(first_row + 4u * a_slot(thread).x, p.rows - 4u);
    next = (place.a + row * p.a_row + a_slot(thread).y * p.a_depth) / 4u;
  } else {
    let col = min(first_col + 4u * b_slot(thread).x, p.cols - 4u);
    next = (place.b + col * p.b_col + b_slot(thread).y * p.b_depth) / 4u;
  }
}

fn fetch(thread: u32, start: u32, depth: u32) {
  block = mat4x4f();
  if (thread < TILE_ROWS) {
    let step = select(p.a_depth, p.a_row, A_ALONG_DEPTH) / 4u;
    if (start + a_slot(thread).y < depth) {
      block = mat4x4f(a[next], a[next + step], a[next + 2u * step], a[next + 3u * step]);
    }
    next += STEP / 4u * p.a_depth;
  } else if (thread < TILE_ROWS + TILE_COLS) {
    let step = select(p.b_depth, p.b_col, B_ALONG_DEPTH) / 4u;
    if (start + b_slot(thread).y < depth) {
      block = mat4x4f(b[next], b[next + step], b[next + 2u * step], b[next + 3u * step]);
    }
    next += STEP / 4u * p.b_depth;
  }
}

fn by_depth(along_depth: bool) -> mat4x4f {
  if (along_depth) { return transpose(block); }
  return block;
}

fn stage(thread: u32) {
  if (thread < TILE_ROWS) {
    let quads = by_depth(A_ALONG_DEPTH);
    let at = a_slot(thread).y * A_PITCH + a_slot(thread).x;
    a_tile[at] = quads[0];
    a_tile[at + A_PITCH] = quads[1];
    a_tile[at + 2u * A_PITCH] = quads[2];
    a_tile[at + 3u * A_PITCH] = quads[3];
  } else if (thread < TILE_ROWS + TILE_COLS) {
    let quads = by_depth(B_ALONG_DEPTH);
    let at = b_slot(thread).y * B_PITCH + b_slot(thread).x;
    b_tile[at] = quads[0];
    b_tile[at + B_PITCH] = quads[1];
    b_tile[at + 2u * B_PITCH] = quads[2];
    b_tile[at + 3u * B_PITCH] = quads[3];
  }
}
