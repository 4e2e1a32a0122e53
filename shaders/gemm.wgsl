// C = A·B in float32, for any size, batch and strides.
//
// The host declares TILE_ROWS and TILE_COLS (64 or 128), and A_ALONG_DEPTH and B_ALONG_DEPTH, which
// say along which axis an operand is adjacent in memory. Strides count elements, and wrap if negative.

struct Parameters {
  rows: u32, cols: u32, depth: u32, count: u32,
  a_offset: u32, a_row: u32, a_depth: u32, batch_rank: u32,
  b_offset: u32, b_col: u32, b_depth: u32, accumulate: u32,
  c_offset: u32, c_row: u32, c_col: u32, unused: u32,
  // Innermost first: the size, then the strides of A, B and C.
  batch: array<vec4u, 12>,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

// 16 × 16 threads each own a 4 × 4 block in every 64 × 64 quarter of the tile.
const STEP = 16u;
const TALL = TILE_ROWS == 128u;
const WIDE = TILE_COLS == 128u;
const A_QUADS = TILE_ROWS / 4u;
const B_QUADS = TILE_COLS / 4u;

// [depth][quad], where a quad is four neighbouring rows of A or columns of B.
var<workgroup> a_tile: array<vec4f, STEP * A_QUADS>;
var<workgroup> b_tile: array<vec4f, STEP * B_QUADS>;

// ---- Loader ----

// The (quad, depth) that a thread stages, chosen so that neighbouring threads read nearby memory.
fn staged_by(thread: u32, along_depth: bool) -> vec2u {
  if (along_depth) {
    return vec2u((thread & 3u) + (thread >> 6u) * 4u, (thread >> 2u) & 15u);
  }
  return vec2u(thread & 15u, thread >> 4u);
}

// Lines past the edge repeat the last one; their results are never stored.
fn line_offsets(first: u32, count: u32, stride: u32) -> vec4u {
  return min(first + vec4u(0u, 1u, 2u, 3u), vec4u(count - 1u)) * stride;
}

fn load_a(lines: vec4u, k: u32) -> vec4f {
  if (k >= p.depth) { return vec4f(); }
  let at = lines + k * p.a_depth;
  return vec4f(a[at.x], a[at.y], a[at.z], a[at.w]);
}

fn load_b(lines: vec4u, k: u32) -> vec4f {
  if (k >= p.depth) { return vec4f(); }
  let at = lines + k * p.b_depth;
  return vec4f(b[at.x], b[at.y], b[at.z], b[at.w]);
}

// ---- Multiply ----

fn add_outer(sums: mat4x4f, rows: vec4f, cols: vec4f) -> mat4x4f {
  return mat4x4f(
    fma(vec4f(rows.x), cols, sums[0]), fma(vec4f(rows.y), cols, sums[1]),
    fma(vec4f(rows.z), cols, sums[2]), fma(vec4f(rows.w), cols, sums[3]));
}

// ---- Epilogue ----

fn store_one(at: u32, value: f32) {
  if (p.accumulate != 0u) { c[at] += value; } else { c[at] = value; }
}

fn store_row(base: u32, row: u32, col: u32, values: vec4f) {
  if (row >= p.rows) { return; }
  let at = base + row * p.c_row + col * p.c_col;
  if (col < p.cols) { store_one(at, values.x); }
  if (col + 1u < p.cols) { store_one(at + p.c_col, values.y); }
  if (col + 2u < p.cols) { store_one(at + 2u * p.c_col, values.z); }
  if (col + 3u < p.cols) { store_one(at + 3u * p.c_col, values.w); }
}

fn store_block(base: u32, row: u32, col: u32, sums: mat4x4f) {
  store_row(base, row, col, sums[0]);
  store_row(base, row + 1u, col, sums[1]);
  store_row(base, row + 2u, col, sums[2]);
  store_row(base, row + 3u, col, sums[3]);
}

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let tiles_across = (p.cols + TILE_COLS - 1u) / TILE_COLS;
  let tiles_down = (p.rows + TILE_ROWS - 1u) / TILE_ROWS;
  let tile = group.x + group.y * groups.x;
  let first_col = tile % tiles_across * TILE_COLS;
  let first_row = tile / tiles_across % tiles_down * TILE_ROWS;
  var matrix = tile / (tiles_across * tiles_down);
  if (matrix >= p.count) { return; }

  var base = vec3u(p.a_offset, p.b_offset, p.c_offset);
  for (var axis = 0u; axis < p.batch_rank; axis++) {
    base += matrix % p.batch[axis].x * p.batch[axis].yzw;
    matrix /= p.batch[axis].x;
  }

  let a_slot = staged_by(thread, A_ALONG_DEPTH);
  let b_slot = staged_by(thread, B_ALONG_DEPTH);
  let a_near = base.x + line_offsets(first_row + a_slot.x * 4u, p.rows, p.a_row);
  let a_far = base.x + line_offsets(first_row + a_slot.x * 4u + 64u, p.rows, p.a_row);
  let b_near = base.y + line_offsets(first_col + b_slot.x * 4u, p.cols, p.b_col);
  let b_far = base.y + line_offsets(first_col + b_slot.x * 4u + 64u, p.cols, p.b_col);
  let down = thread >> 4u;
  let across = thread & 15u;

  var top_left = mat4x4f();
  var top_right = mat4x4f();
  var bottom_left = mat4x4f();
  var bottom_right = mat4x4f();

  for (var start = 0u; start < p.depth; start += STEP) {
    a_tile[a_slot.y * A_QUADS + a_slot.x] = load_a(a_near, start + a_slot.y);
    b_tile[b_slot.y * B_QUADS + b_slot.x] = load_b(b_near, start + b_slot.y);
    if (TALL) { a_tile[a_slot.y * A_QUADS + a_slot.x + 16u] = load_a(a_far, start + a_slot.y); }
    if (WIDE) { b_tile[b_slot.y * B_QUADS + b_slot.x + 16u] = load_b(b_far, start + b_slot.y); }
    workgroupBarrier();
    for (var k = 0u; k < STEP; k++) {
      let top = a_tile[k * A_QUADS + down];
      let left = b_tile[k * B_QUADS + across];
      top_left = add_outer(top_left, top, left);
      if (WIDE) { top_right = add_outer(top_right, top, b_tile[k * B_QUADS + across + 16u]); }
      if (TALL) {
        let bottom = a_tile[k * A_QUADS + down + 16u];
        bottom_left = add_outer(bottom_left, bottom, left);
        if (WIDE) { bottom_right = add_outer(bottom_right, bottom, b_tile[k * B_QUADS + across + 16u]); }
      }
    }
    workgroupBarrier();
  }

  let row = first_row + down * 4u;
  let col = first_col + across * 4u;
  store_block(base.z, row, col, top_left);
  if (WIDE) { store_block(base.z, row, col + 64u, top_right); }
  if (TALL) { store_block(base.z, row + 64u, col, bottom_left); }
  if (TALL && WIDE) { store_block(base.z, row + 64u, col + 64u, bottom_right); }
}
