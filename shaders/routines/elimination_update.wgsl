// C −= A·B, of `width` terms. A Hermitian C is kept in its upper triangle, and the blocks on its diagonal.

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let index = p.first_group * 256u + id.x;
  let row = index % p.rows;
  let col = index / p.rows % p.cols;
  let matrix = index / p.rows / p.cols;
  if (matrix >= p.matrices || (p.is_hermitian != 0u && row / p.width > col / p.width)) { return; }
  var value = stack[at(p.c, matrix, row, col)];
  var factors = vec2u(at(p.a, matrix, row, 0u), at(p.b, matrix, 0u, col));
  for (var term = 0u; term < p.width; term++) {
    value = less_product(value, stack[factors.x], stack[factors.y]);
    factors += vec2u(p.a.z, p.b.y);
  }
  stack[at(p.c, matrix, row, col)] = value;
}
