// Solves for the first `width` rows of B, by the lower triangle of A. Sixteen threads share a column.
//
// Only when substituting does A's diagonal count. For a Hermitian matrix the multipliers of these rows
// are written to C, since they are no more than the rows over that diagonal.

var<workgroup> solved: array<Number, 256>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let line = (p.first_group + group.x) * 16u + thread / 16u;
  let matrix = line / p.cols;
  let col = line % p.cols;
  let row = thread % 16u;
  let exists = matrix < p.matrices && row < p.width;
  for (var next = 0u; next < p.width * p.is_pivoted && exists && row == 0u; next++) {
    swap(at(p.b, matrix, next, col), at(p.b, matrix, pivots[matrix * p.order + p.first + next] - p.first, col));
  }
  storageBarrier();

  var value = Number();
  if (exists) { value = stack[at(p.b, matrix, row, col)]; }
  for (var done = 0u; done < p.width; done++) {
    if (exists && row == done) {
      if (p.is_substituting != 0u) { value = over(value, stack[at(p.a, matrix, row, row)]); }
      solved[thread] = value;
    }
    workgroupBarrier();
    if (exists && row > done) { value = less_product(value, stack[at(p.a, matrix, row, done)], solved[thread - row + done]); }
  }
  if (!exists) { return; }
  stack[at(p.b, matrix, row, col)] = value;
  if (p.is_hermitian != 0u) { stack[at(p.c, matrix, col, row)] = over(conjugate(value), stack[at(p.a, matrix, row, row)]); }
}
