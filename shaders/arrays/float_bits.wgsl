// The functions that take a float apart.

// The bits of the next number from x toward y, in a format with this sign bit.
fn next_bits(bits: u32, x: f32, y: f32, sign: u32) -> u32 {
  if ((bits & ~sign) == 0u) { return select(1u, sign | 1u, sign_bit(y)); }
  let is_outward = (sign_bit(x) == sign_bit(y)) & (magnitude_bits(y) > magnitude_bits(x));
  return select(bits - 1u, bits + 1u, is_outward);
}

fn stepped_toward(x: f32, y: f32, next: f32) -> f32 {
  let is_there = (bitcast<u32>(x) == bitcast<u32>(y)) | ((magnitude_bits(x) | magnitude_bits(y)) == 0u);
  return select(select(next, y, is_there), nan_like(x), unordered(x, y));
}

fn next_float(x: f32, y: f32) -> f32 {
  return stepped_toward(x, y, bitcast<f32>(next_bits(bitcast<u32>(x), x, y, SIGN)));
}

fn next_half(x: f32, y: f32) -> f32 {
  return stepped_toward(x, y, from_half(next_bits(to_half(x), x, y, 0x8000u)));
}

fn float_spacing(x: f32) -> f32 {
  return select(nan_like(x), bitcast<f32>(bitcast<u32>(x) + 1u) - x, is_finite(x));
}

// NumPy measures that of float16 upward.
fn half_spacing(x: f32) -> f32 { return select(nan_like(x), next_half(x, 1e9) - x, is_finite(x)); }

fn times_power_of_two(x: f32, exponent: i32) -> f32 {
  let whole = clamp(exponent, -300, 300);
  let third = bitcast<f32>(u32(127 + whole / 3) << 23u);
  return settled(settled(x * third) * third) * bitcast<f32>(u32(127 + whole - whole / 3 * 2) << 23u);
}

fn exponent_of(x: f32) -> i32 {
  let field = i32(magnitude_bits(x) >> 23u);
  let exponent = select(field - 126, i32(firstLeadingBit(magnitude_bits(x))) - 148, field == 0);
  return select(0, exponent, is_finite(x) & (magnitude_bits(x) != 0u));
}

fn fraction_of(x: f32) -> f32 {
  let digits = magnitude_bits(x) << (max(countLeadingZeros(magnitude_bits(x)), 8u) - 8u);
  let fraction = with_sign(bitcast<f32>((digits & 0x7fffffu) | 0x3f000000u), x);
  return select(x, fraction, is_finite(x) & (magnitude_bits(x) != 0u));
}
