// The operations where WGSL's own differ from NumPy's, or are too rough.

// The compiler cannot see through this, so the value is rounded here, the same way wherever it is
// used. Counts are below 2³¹, so the mask changes nothing.
fn settled(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ (p.fused.count & SIGN)); }

// WGSL allows 2.5 ulp, at which 6 / 3 need not be 2. One Newton step mends that.
fn divide(x: f32, y: f32) -> f32 {
  let rough = settled(x / y);
  let better = rough + fma(-rough, y, x) / y;
  return select(rough, better, is_finite(better) & (rough != 0.0));
}

// 2·atanh(s), for |s| ≤ 1/3.
fn twice_atanh(s: f32) -> f32 {
  let z = s * s;
  let high = 1.0 / 9.0 + z * (1.0 / 11.0 + z * (1.0 / 13.0 + z / 15.0));
  return 2.0 * s * (1.0 + z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z * high))));
}

// Near 1, WGSL bounds only the absolute error.
fn logarithm(x: f32) -> f32 {
  if (x >= 0.5 && x <= 2.0) { return twice_atanh((x - 1.0) / (x + 1.0)); }
  return select(log(x), nan_like(x), (x < 0.0) | is_nan(x));
}

fn log_one_plus(x: f32) -> f32 {
  if (x >= -0.5 && x <= 1.0) { return twice_atanh(x / (x + 2.0)); }
  return logarithm(1.0 + x);
}

// Some GPUs' own tanh overflows to NaN, and loses all digits near 0.
fn hyperbolic_tangent(x: f32) -> f32 {
  let z = x * x;
  // Lambert's continued fraction, cut off after 9.
  let near = x * (945.0 + z * (105.0 + z)) / (945.0 + z * (420.0 + z * 15.0));
  let far = with_sign(1.0 - 2.0 / (exp(2.0 * min(abs(x), 10.0)) + 1.0), x);
  return select(select(far, near, abs(x) < 0.75), x, is_nan(x));
}

// WGSL's pow is undefined for a base that is not positive.
fn power(x: f32, y: f32) -> f32 {
  let whole = y == floor(y);
  if (whole && abs(y) <= 32.0) {
    var result = 1.0;
    var base = select(x, divide(1.0, x), y < 0.0);
    for (var rest = u32(abs(y)); rest != 0u; rest >>= 1u) {
      if ((rest & 1u) != 0u) { result *= base; }
      base *= base;
    }
    return result;
  }
  if (bitcast<u32>(x) == 0x3f800000u) { return 1.0; }
  if (unordered(x, y) || (x < 0.0 && !whole && is_finite(x))) { return nan_like(x); }
  var size = exp(y * logarithm(abs(x)));
  if (y == 0.5) { size = sqrt(abs(x)); }
  if (abs(x) == 1.0) { size = 1.0; }
  if (x == 0.0 && y > 0.0) { size = 0.0; }
  return select(size, with_sign(size, x), whole & (floor(y * 0.5) * 2.0 != y));
}

fn upper_word_of_product(x: u32, y: u32) -> u32 {
  let low = (x & 0xffffu) * (y & 0xffffu);
  let middle = (x & 0xffffu) * (y >> 16u) + (low >> 16u);
  let other = (x >> 16u) * (y & 0xffffu) + (middle & 0xffffu);
  return (x >> 16u) * (y >> 16u) + (middle >> 16u) + (other >> 16u);
}

// Integers wrap alike whether signed or not.
fn whole_power(x: u32, y: u32) -> u32 {
  var result = 1u;
  var base = x;
  for (var rest = y; rest != 0u; rest >>= 1u) {
    if ((rest & 1u) != 0u) { result *= base; }
    base *= base;
  }
  return result;
}

// C's fmod, which is exact: long division of the significands. WGSL's % rounds.
fn truncated_remainder(x: f32, y: f32) -> f32 {
  let top = magnitude_bits(x);
  let bottom = magnitude_bits(y);
  if (top >= INFINITY || bottom > INFINITY || bottom < 0x800000u) { return nan_like(x); }
  if (top < bottom) { return x; }
  let divisor = (bottom & 0x7fffffu) | 0x800000u;
  var rest = ((top & 0x7fffffu) | 0x800000u) % divisor;
  for (var shift = (top >> 23u) - (bottom >> 23u); shift != 0u; shift -= min(shift, 8u)) {
    rest = (rest << min(shift, 8u)) % divisor;
  }
  return with_sign(f32(rest) * 0x1p-23f * bitcast<f32>(bottom & INFINITY), x);
}

fn remainder_float(x: f32, y: f32) -> f32 {
  let rest = truncated_remainder(x, y);
  if (magnitude_bits(rest) == 0u) { return with_sign(rest, y); }
  return select(rest, rest + y, sign_bit(rest) != sign_bit(y));
}

fn floor_divide_float(x: f32, y: f32) -> f32 {
  if (y == 0.0) { return x / y; }
  let rest = truncated_remainder(x, y);
  let below = (rest != 0.0) & (sign_bit(rest) != sign_bit(y));
  return round(divide(x - rest, y)) - f32(below);
}

// Drivers disagree on negative operands of / and %, so these work on magnitudes.
fn floor_divide_signed(x: i32, y: i32) -> i32 {
  if (y == 0) { return 0; }
  let top = bitcast<u32>(abs(x));
  let bottom = bitcast<u32>(abs(y));
  if ((x < 0) == (y < 0)) { return bitcast<i32>(top / bottom); }
  return bitcast<i32>(0u - top / bottom - u32(top % bottom != 0u));
}

fn remainder_signed(x: i32, y: i32) -> i32 {
  return select(x - floor_divide_signed(x, y) * y, 0, y == 0);
}

fn truncated_remainder_signed(x: i32, y: i32) -> i32 {
  let rest = bitcast<i32>(bitcast<u32>(abs(x)) % bitcast<u32>(abs(y)));
  return select(rest, -rest, x < 0);
}
