// Factors the `width` columns of A, which has `rows` rows. `lanes` threads share a matrix.

// The bits of an element's size, as a float64, and its row.
var<workgroup> candidates: array<vec3u, 256>;

fn better(one: vec3u, other: vec3u) -> vec3u {
  let loses = select(unsigned_less(one.xy, other.xy), other.z < one.z, all(one.xy == other.xy));
  return select(one, other, loses);
}

fn pivot_row(matrix: u32, col: u32, rows: u32, thread: u32) -> u32 {
  let own = thread % p.lanes;
  var best = vec3u(0u, 0u, col);
  for (var row = col + own; row < rows; row += p.lanes) {
    best = better(best, vec3u(weight(stack[at(p.a, matrix, row, col)]), row));
  }
  candidates[thread] = best;
  for (var half = p.lanes / 2u; half != 0u; half /= 2u) {
    workgroupBarrier();
    if (own < half) { candidates[thread] = better(candidates[thread], candidates[thread + half]); }
  }
  workgroupBarrier();
  storageBarrier();
  return candidates[thread - own].z;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let matrix = ((p.first_group + group.x) * 256u + thread) / p.lanes;
  let own = thread % p.lanes;
  // Spare threads only keep the others company at barriers.
  let rows = select(0u, p.rows, matrix < p.matrices);
  for (var col = 0u; col < p.width; col++) {
    if (p.is_pivoted != 0u) {
      let chosen = pivot_row(matrix, col, rows, thread);
      for (var other = own; other < min(p.width, rows); other += p.lanes) {
        swap(at(p.a, matrix, col, other), at(p.a, matrix, chosen, other));
        if (other == 0u) { pivots[matrix * p.order + p.first + col] = p.first + chosen; }
      }
      workgroupBarrier();
      storageBarrier();
    }
    if (col + 1u + own < rows) {
      let pivot = stack[at(p.a, matrix, col, col)];
      let inverse = inverse_of(pivot);
      let size = weight(pivot);
      for (var row = col + 1u + own; row < rows && any(size != vec2u()); row += p.lanes) {
        let place = at(p.a, matrix, row, col);
        if (size.y < LEAST_NORMAL) { stack[place] = over(stack[place], pivot); } else { stack[place] = times(stack[place], inverse); }
      }
    }
    storageBarrier();
    // Where there are more lanes than rows, they share the columns too.
    let down = min(p.lanes, 1u << (32u - countLeadingZeros(p.rows - 1u)));
    for (var other = col + 1u + own / down; other < p.width && rows != 0u; other += p.lanes / down) {
      let factor = stack[at(p.a, matrix, col, other)];
      for (var row = col + 1u + own % down; row < rows; row += down) {
        let place = at(p.a, matrix, row, other);
        stack[place] = less_product(stack[place], stack[at(p.a, matrix, row, col)], factor);
      }
    }
    storageBarrier();
  }
}
