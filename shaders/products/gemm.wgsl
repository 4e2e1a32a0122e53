// The tiled matrix-matrix kernel. One of the gemm_load_*.wgsl fills its tiles.
//
// The host declares TILE_ROWS and TILE_COLS (64 or 128), UNROLLED, PADDED, and A_ALONG_DEPTH and
// B_ALONG_DEPTH, which say along which axis an operand is adjacent in memory.

// 16 × 16 threads each own 4 × 4 sums in every 64 × 64 quarter of the tile.
const STEP = 16u;
const TALL = TILE_ROWS == 128u;
const WIDE = TILE_COLS == 128u;
// A spare quad keeps the stores of neighbouring depths in different banks.
const A_PITCH = TILE_ROWS / 4u + u32(PADDED && A_ALONG_DEPTH);
const B_PITCH = TILE_COLS / 4u + u32(PADDED && B_ALONG_DEPTH);

// [depth][quad], where a quad is four rows of A or four columns of B.
var<workgroup> a_tile: array<vec4f, STEP * A_PITCH>;
var<workgroup> b_tile: array<vec4f, STEP * B_PITCH>;

struct Row { left: vec4f, right: vec4f }
struct Rows { x: Row, y: Row, z: Row, w: Row }

var<private> upper: Rows;
var<private> lower: Rows;

fn with_product(sums: Row, factor: f32, left: vec4f, right: vec4f) -> Row {
  if (!WIDE) { return Row(fma(vec4f(factor), left, sums.left), vec4f()); }
  return Row(fma(vec4f(factor), left, sums.left), fma(vec4f(factor), right, sums.right));
}

fn with_products(sums: Rows, factors: vec4f, left: vec4f, right: vec4f) -> Rows {
  return Rows(
    with_product(sums.x, factors.x, left, right), with_product(sums.y, factors.y, left, right),
    with_product(sums.z, factors.z, left, right), with_product(sums.w, factors.w, left, right));
}

// The order of these loads and multiplications is worth 6% on NVIDIA.
fn add_term(k: u32, down: u32, across: u32) {
  let top = a_tile[k * A_PITCH + down];
  let bottom = a_tile[k * A_PITCH + down + 16u * u32(TALL)];
  let left = b_tile[k * B_PITCH + across];
  let right = b_tile[k * B_PITCH + across + 16u * u32(WIDE)];
  upper = with_products(upper, top, left, right);
  if (TALL) { lower = with_products(lower, bottom, left, right); }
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

fn store_quad(base: u32, row: u32, cols: vec4u, sums: vec4f) {
  store(base, row, cols.x, sums.x);
  store(base, row, cols.y, sums.y);
  store(base, row, cols.z, sums.z);
  store(base, row, cols.w, sums.w);
}

fn store_row(base: u32, row: u32, cols: array<vec4u, 2>, sums: Row) {
  store_quad(base, row, cols[0], sums.left);
  if (WIDE) { store_quad(base, row, cols[1], sums.right); }
}

fn store_rows(base: u32, rows: vec4u, cols: array<vec4u, 2>, sums: Rows) {
  store_row(base, rows.x, cols, sums.x);
  store_row(base, rows.y, cols, sums.y);
  store_row(base, rows.z, cols, sums.z);
  store_row(base, rows.w, cols, sums.w);
}

// An epilogue is too long to be repeated for each of a thread's sums.
fn store_in_turn(base: u32, rows: array<vec4u, 2>, cols: array<vec4u, 2>) {
  for (var row = 0u; row < TILE_ROWS / 16u; row++) {
    let line = select(rows[0], rows[1], row >= 4u)[row % 4u];
    for (var half = 0u; half <= u32(WIDE); half++) {
      let quad = select(cols[0], cols[1], half == 1u);
      let exists = quad < vec4u(select(0u, p.cols, line < p.rows));
      let at = select(vec4u(), base + line * p.c_row + quad * p.c_col, exists);
      finish_four(at, select(upper.x.left, upper.x.right, half == 1u), exists);
    }
    upper = Rows(upper.y, upper.z, upper.w, lower.x);
    lower = Rows(lower.y, lower.z, lower.w, lower.x);
  }
}

// A thread's lines in each half of the tile. Those of the tile before are put out of bounds.
fn own_lines(quad: u32, first: u32, count: u32) -> array<vec4u, 2> {
  let near = origin_of(first, count) + lines_of(quad);
  let far = near + 64u;
  return array(select(near, vec4u(count), near < vec4u(first)), select(far, vec4u(count), far < vec4u(first)));
}

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(local_invocation_index) index: u32,
) {
  let tile = p.first_group + group.x;
  let tiles_across = (p.cols + TILE_COLS - 1u) / TILE_COLS;
  let tiles_down = (p.rows + TILE_ROWS - 1u) / TILE_ROWS;
  let first_col = tile % tiles_across * TILE_COLS;
  let first_row = tile / tiles_across % tiles_down * TILE_ROWS;
  let place = place_of(tile / (tiles_across * tiles_down));
  // The mask lets the compiler drop its bounds checks.
  let thread = index & 255u;
  let down = thread / 16u;
  let across = thread % 16u;

  let depth = depth_of(place);
  begin(thread, place, origin_of(first_row, p.rows), origin_of(first_col, p.cols));
  fetch(thread, 0u, depth);
  let steps = (depth + STEP - 1u) / STEP;
  for (var done = 0u; done < steps; done++) {
    stage(thread);
    workgroupBarrier();
    // The next step's loads are under way while this one's terms are added.
    fetch(thread, (done + 1u) * STEP, depth);
    add_step(down, across);
    workgroupBarrier();
  }

  let rows = own_lines(down, first_row, p.rows);
  let cols = own_lines(across, first_col, p.cols);
  if (HAS_EPILOGUE) {
    store_in_turn(place.c, rows, cols);
  } else {
    store_rows(place.c, rows[0], cols, upper);
    if (TALL) { store_rows(place.c, rows[1], cols, lower); }
  }
}
