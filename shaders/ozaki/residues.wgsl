// Rounds an operand's scaled elements to integers, and writes their residues as small floats.
// C says where they go in the first plane.

@group(0) @binding(1) var<storage, read> a: array<vec2u>;
@group(0) @binding(2) var<storage, read> exponents: array<i32>;
@group(0) @binding(3) var<storage, read_write> planes: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let index = p.first_group * 256u + id.x;
  if (index >= p.count) { return; }
  let at = vec3u(index / p.c.x, index / p.c.y % even(p.rows), index / p.c.z % (p.parts * p.span));
  var x = ZERO;
  if (at.y < p.rows && at.z < p.depth) { x = doubled(of_double(a[offset_in(p.a, at)]), -exponents[at.x * p.rows + at.y]); }
  let whole = long_right(long_sum(long_right(x.digits, u32(-x.exponent)), vec2u(1u, 0u)), 1u);
  let pieces = vec3u(whole.x, long_right(whole, 21u).x, whole.y >> 10u) & vec3u(0x1fffffu);

  for (var plane = 0u; plane < p.planes; plane++) {
    // Nothing but 0 has a magnitude below 2⁻⁶⁰.
    var value = select(ldexp(f32(x.digits.y), clamp(x.exponent, -60, 0) - 31), 0.0, vanishes(x));
    if (p.first_plane + plane != MAGNITUDES) {
      let modulus = MODULI[p.first_plane + plane];
      let residue = (pieces.x + dot(pieces.yz, modulus.yz)) % modulus.x;
      let nearest = i32(residue - select(0u, modulus.x, 2u * residue > modulus.x));
      value = f32(select(nearest, -nearest, has_sign(x)));
    }
    planes[plane * p.count + index] = value;
  }
}
