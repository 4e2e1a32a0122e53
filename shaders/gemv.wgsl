// The matrix-vector kernel: up to four rows of A against a B that is read once.
//
// `lanes` threads share a column. They are neighbours if B is adjacent in memory along its depth;
// otherwise neighbouring threads take neighbouring columns.

var<workgroup> partial: array<vec4f, 256>;

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let block = group_number(group, groups);
  if (block >= p.end_group) { return; }
  let width = 256u / p.lanes;
  let blocks_across = (p.cols + width - 1u) / width;
  let place = place_of(block / blocks_across);
  let adjacent = p.b_along_depth != 0u;
  let lane = select(thread / width, thread % p.lanes, adjacent);
  let col = block % blocks_across * width + select(thread % width, thread / p.lanes, adjacent);

  var sums = vec4f();
  if (col < p.cols) {
    for (var k = lane; k < place.depth; k += p.lanes) {
      let at = place.a + k * p.a_depth;
      var factors = vec4f(a_at(at));
      if (p.rows > 1u) {
        let rest = at + vec3u(1u, 2u, 3u) * p.a_row;
        factors = vec4f(factors.x, a_at(rest.x), a_at(rest.y), a_at(rest.z));
      }
      sums = fma(factors, vec4f(b_at(place.b + col * p.b_col + k * p.b_depth)), sums);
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
  if (lane == 0u) {
    for (var row = 0u; row < p.rows; row++) { store(place.c, row, col, sums[row]); }
  }
}
