// The kernel for thin and for small matrices: a band of four rows of A against one column of B.
//
// The columns of all bands, parts and matrices are numbered together, so that a workgroup is full
// however small a matrix is. `lanes` threads share a column. They are neighbours if B is adjacent
// in memory along its depth; otherwise neighbouring threads take neighbouring columns.

var<workgroup> partial: array<vec4f, 256>;

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let block = p.first_group + group.x;
  let width = 256u / p.lanes;
  let adjacent = p.b_along_depth != 0u;
  let lane = select(thread / width, thread % p.lanes, adjacent);
  let column = block * width + select(thread % width, thread / p.lanes, adjacent);
  let bands = (p.rows + 3u) / 4u;
  let col = column % p.cols;
  let first_row = column / p.cols % bands * 4u;
  let matrix_part = column / p.cols / bands;
  let exists = matrix_part < p.matrices * p.parts;
  let place = place_of(matrix_part);

  var sums = vec4f();
  if (exists) {
    let a_start = place.a + first_row * p.a_row;
    let b_start = place.b + col * p.b_col;
    for (var k = lane; k < place.depth; k += p.lanes) {
      let at = a_start + k * p.a_depth;
      var factors = vec4f(a_at(at));
      if (p.rows > 1u) {
        let rest = at + vec3u(1u, 2u, 3u) * p.a_row;
        factors = vec4f(factors.x, a_at(rest.x), a_at(rest.y), a_at(rest.z));
      }
      sums = fma(factors, vec4f(b_at(b_start + k * p.b_depth)), sums);
    }
  }
  partial[thread] = sums;
  for (var half = p.lanes / 2u; half != 0u; half /= 2u) {
    workgroupBarrier();
    if (lane < half) {
      sums += partial[thread + half * select(width, 1u, adjacent)];
      partial[thread] = sums;
    }
  }
  if (lane == 0u && exists) {
    for (var row = 0u; row < 4u; row++) { store(place.c, first_row + row, col, sums[row]); }
  }
}
