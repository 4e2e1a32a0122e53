// Finds each sum from its residues, and rounds it. Its first word then says whether it must be repaired.

@group(0) @binding(1) var<storage, read> row_exponents: array<i32>;
@group(0) @binding(2) var<storage, read> col_exponents: array<i32>;
@group(0) @binding(3) var<storage, read_write> words: array<u32>;
@group(0) @binding(4) var<storage, read_write> c: array<vec2u>;

// A signed number of 128 bits, from four words that are each 16 bits short of a carry, and four more that
// weigh 2¹⁶ as much.
fn joined(lower: vec4u, upper: vec4u) -> Extended {
  let near = lower + vec4u(0u, upper.xyz >> vec3u(16u));
  let far = upper << vec4u(16u);
  let low = long_sum(near.xy, far.xy);
  let high = long_sum(long_sum(near.zw, far.zw), vec2u(u32(unsigned_less(low, near.xy)), 0u));
  let is_negative = high.y >= SIGN;
  let tail = select(low, long_negative(low), is_negative);
  let head = select(high, long_sum(~high, vec2u(u32(all(low == vec2u())), 0u)), is_negative);
  let zeros = long_zeros(head);
  let lost = vec2u(u32(any(long_left(tail, zeros) != vec2u())), 0u);
  return normalised(long_left(head, zeros) | long_right(tail, 64u - zeros) | lost, 127 - i32(zeros), high.y & SIGN);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let index = p.first_group * 256u + id.x;
  if (index >= p.count) { return; }
  var lower = vec4u();
  var upper = vec4u();
  // How many times the total has passed the product of the moduli.
  var turns = 0.5;
  for (var plane = 0u; plane <= MAGNITUDES; plane++) {
    let residue = select(lane(words[plane / 4u * p.count + index], plane, 8u), u32(turns), plane == MAGNITUDES);
    lower += residue * (WEIGHTS[plane] & vec4u(0xffffu));
    upper += residue * (WEIGHTS[plane] >> vec4u(16u));
    turns += f32(residue) / f32(MODULI[plane % MAGNITUDES].x);
  }
  let at = place_of(index);
  let exponents = vec2i(row_exponents[at.x * p.rows + at.y], col_exponents[at.x * p.cols + at.z]);
  c[offset_in(p.c, at)] = as_double(doubled(joined(lower, upper), exponents.x + exponents.y - 124));

  // A term has lost 2⁻⁶² at most, which must be within 2⁻⁵² of |A|·|B|.
  let magnitude = bitcast<f32>(words[4u * p.count + index]);
  words[index] = u32(either(both(magnitude != 0.0, magnitude < 0x1p-10f), any(exponents == vec2i(NOT_FINITE))));
}
