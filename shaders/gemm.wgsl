// The tiled matrix-matrix kernel. A loader supplies `begin`, `fetch`, `stage` and `lines_of`.
//
// The host declares TILE_ROWS and TILE_COLS (64 or 128), UNROLLED, and A_ALONG_DEPTH and
// B_ALONG_DEPTH, which say along which axis an operand is adjacent in memory.

// 16 × 16 threads each own 4 × 4 sums in every 64 × 64 quarter of the tile.
const STEP = 16u;
const TALL = TILE_ROWS == 128u;
const WIDE = TILE_COLS == 128u;
// A spare quad keeps the stores of neighbouring depths in different banks.
const A_PITCH = TILE_ROWS / 4u + u32(A_ALONG_DEPTH);
const B_PITCH = TILE_COLS / 4u + u32(B_ALONG_DEPTH);

// [depth][quad], where a quad is four rows of A or four columns of B.
var<workgroup> a_tile: array<vec4f, STEP * A_PITCH>;
var<workgroup> b_tile: array<vec4f, STEP * B_PITCH>;

var<private> top_left: mat4x4f;
var<private> top_right: mat4x4f;
var<private> bottom_left: mat4x4f;
var<private> bottom_right: mat4x4f;

fn add_outer(sums: mat4x4f, rows: vec4f, cols: vec4f) -> mat4x4f {
  return mat4x4f(
    fma(vec4f(rows.x), cols, sums[0]), fma(vec4f(rows.y), cols, sums[1]),
    fma(vec4f(rows.z), cols, sums[2]), fma(vec4f(rows.w), cols, sums[3]));
}

fn add_term(k: u32, down: u32, across: u32) {
  let top = a_tile[k * A_PITCH + down];
  let left = b_tile[k * B_PITCH + across];
  let bottom = a_tile[k * A_PITCH + down + 16u * u32(TALL)];
  let right = b_tile[k * B_PITCH + across + 16u * u32(WIDE)];
  top_left = add_outer(top_left, top, left);
  if (WIDE) { top_right = add_outer(top_right, top, right); }
  if (TALL) { bottom_left = add_outer(bottom_left, bottom, left); }
  if (TALL && WIDE) { bottom_right = add_outer(bottom_right, bottom, right); }
}

fn add_four_terms(k: u32, down: u32, across: u32) {
  add_term(k, down, across);
  add_term(k + 1u, down, across);
  add_term(k + 2u, down, across);
  add_term(k + 3u, down, across);
}

// Unrolling by hand is 12% faster on NVIDIA, but takes seconds to compile for a software adapter.
fn add_step(down: u32, across: u32) {
  if (UNROLLED) {
    add_four_terms(0u, down, across);
    add_four_terms(4u, down, across);
    add_four_terms(8u, down, across);
    add_four_terms(12u, down, across);
  } else {
    for (var k = 0u; k < STEP; k++) { add_term(k, down, across); }
  }
}

fn store_block(base: u32, rows: vec4u, cols: vec4u, sums: mat4x4f) {
  store_row(base, rows.x, cols, sums[0]);
  store_row(base, rows.y, cols, sums[1]);
  store_row(base, rows.z, cols, sums[2]);
  store_row(base, rows.w, cols, sums[3]);
}

fn store_row(base: u32, row: u32, cols: vec4u, sums: vec4f) {
  store(base, row, cols.x, sums.x);
  store(base, row, cols.y, sums.y);
  store(base, row, cols.z, sums.z);
  store(base, row, cols.w, sums.w);
}

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) index: u32,
) {
  let tile = group_number(group, groups);
  if (tile >= p.end_group) { return; }
  let tiles_across = (p.cols + TILE_COLS - 1u) / TILE_COLS;
  let tiles_down = (p.rows + TILE_ROWS - 1u) / TILE_ROWS;
  let first_col = tile % tiles_across * TILE_COLS;
  let first_row = tile / tiles_across % tiles_down * TILE_ROWS;
  let place = place_of(tile / (tiles_across * tiles_down));
  // The mask lets the compiler drop its bounds checks.
  let thread = index & 255u;
  let down = thread / 16u;
  let across = thread % 16u;

  begin(thread, place, first_row, first_col);
  fetch(thread, 0u, place.depth);
  let steps = (place.depth + STEP - 1u) / STEP;
  for (var done = 0u; done < steps; done++) {
    stage(thread);
    workgroupBarrier();
    // The next step's loads are under way while this one's terms are added.
    fetch(thread, (done + 1u) * STEP, place.depth);
    add_step(down, across);
    workgroupBarrier();
  }

  let rows = first_row + lines_of(down);
  let cols = first_col + lines_of(across);
  store_block(place.c, rows, cols, top_left);
  if (WIDE) { store_block(place.c, rows, cols + 64u, top_right); }
  if (TALL) { store_block(place.c, rows + 64u, cols, bottom_left); }
  if (TALL && WIDE) { store_block(place.c, rows + 64u, cols + 64u, bottom_right); }
}
