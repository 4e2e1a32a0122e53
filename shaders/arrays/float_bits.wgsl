// The functions that take a float apart.

// The bits of the next number from x toward y, in a format with this sign bit.
fn next_bits(bits: u32, x: f32, y: f32, sign: u32) -> u32 {
  if ((bits & ~sign) == 0u) { return select(1u, sign | 1u, sign_bit(y)); }
  let is_outward = both(sign_bit(x) == sign_bit(y), magnitude_bits(y) > magnitude_bits(x));
  return select(bits - 1u, bits + 1u, is_outward);
}

fn stepped_toward(x: f32, y: f32, next: f32) -> f32 {
  return nan_if(unordered(x, y), select(next, y, is_equal(x, y)));
}

fn next_float(x: f32, y: f32) -> f32 {
  return stepped_toward(x, y, bitcast<f32>(next_bits(bitcast<u32>(x), x, y, SIGN)));
}

fn next_half(x: f32, y: f32) -> f32 {
  return stepped_toward(x, y, from_half(next_bits(to_half(x), x, y, 0x8000u)));
}

fn float_spacing(x: f32) -> f32 {
  let size = scaled(1.0, max(parts_of(x).exponent, -149));
  let step = select(size, settled_bits(INFINITY), magnitude_bits(x) == INFINITY - 1u);
  return nan_if(!is_finite(x), select(step, negated(step), is_negative(x)));
}

// NumPy measures that of float16 upward.
fn half_spacing(x: f32) -> f32 { return nan_if(!is_finite(x), settled(next_half(x, 1e9)) - x); }

fn times_power_of_two(x: f32, exponent: i32) -> f32 {
  let parts = parts_of(x);
  let size = scaled(f32(parts.digits), parts.exponent + clamp(exponent, -300, 300));
  return select(x, with_sign(size, x), is_ordinary(x));
}

fn exponent_of(x: f32) -> i32 { return select(0, parts_of(x).exponent + 24, is_ordinary(x)); }
fn fraction_of(x: f32) -> f32 { return select(x, with_sign(f32(parts_of(x).digits) * 0x1p-24f, x), is_ordinary(x)); }
