// The operations where WGSL's own differ from NumPy's, or are too rough.

// WGSL allows 2.5 ulp, at which 6 / 3 need not be 2. So its quotient is only a first guess, which
// is rounded by the exact remainder. That is small, so the high words do not matter.
fn divide(x: f32, y: f32) -> f32 {
  let top = parts_of(x);
  let bottom = parts_of(y);
  let shift = u32(top.digits < bottom.digits);
  let inverse = 1.0 / f32(bottom.digits);
  let guess = i32(f32(top.digits << (shift + 7u)) * inverse * 65536.0);
  let rest = bitcast<i32>((top.digits << (shift + 23u)) - u32(guess) * bottom.digits);
  let more = i32(floor(f32(rest) * inverse));
  let digits = guess + more + i32((2 * more + 1) * i32(bottom.digits) < 2 * rest);
  let size = scaled(f32(digits), top.exponent - bottom.exponent - 23 - i32(shift));

  let vanishes = either(is_zero(x), is_inf(y));
  let explodes = either(is_inf(x), is_zero(y));
  let bits = select(select(bitcast<u32>(size), 0u, vanishes), INFINITY, explodes);
  let value = settled_bits(bits | ((bitcast<u32>(x) ^ bitcast<u32>(y)) & SIGN));
  return nan_if(either(unordered(x, y), both(vanishes, explodes)), value);
}

// Rounded in the same way.
fn square_root(x: f32) -> f32 {
  let parts = parts_of(x);
  let odd = u32(parts.exponent & 1);
  let root = sqrt(f32(parts.digits << (2u - odd))) * 2048.0;
  let square = parts.digits << (24u - odd);
  let guess = u32(root);
  let below = guess + bitcast<u32>(i32(floor(f32(bitcast<i32>(square - guess * guess)) * 0.5 / root)));
  let digits = below + u32(bitcast<i32>(square - below * below) > i32(below));
  let size = scaled(f32(digits), (parts.exponent - 24 + i32(odd)) >> 1u);
  return nan_if(is_negative(x), select(x, size, is_ordinary(x)));
}

// From 2²³ up, a float is whole already.
fn as_whole(rounded: f32, x: f32) -> f32 { return select(x, with_sign(rounded, x), is_within(x, 0x1p23f)); }
fn rounded_down(x: f32) -> f32 { return as_whole(trunc(x) - f32(rank_of(x) < rank_of(trunc(x))), x); }

fn sign_of(x: f32) -> f32 { return select(select(with_sign(1.0, x), 0.0, is_zero(x)), x, is_nan(x)); }

fn heaviside(x: f32, at_zero: f32) -> f32 {
  return select(select(f32(!sign_bit(x)), at_zero, is_zero(x)), x, is_nan(x));
}

// One of x and y if the other is NaN.
fn ignoring_nan(extreme: f32, x: f32, y: f32) -> f32 { return select(select(extreme, y, is_nan(x)), x, is_nan(y)); }

// x · y + more, as its low word and its high word.
fn word_product(x: u32, y: u32, more: u32) -> vec2u {
  let low = (x & 0xffffu) * (y & 0xffffu) + (more & 0xffffu);
  let middle = (x & 0xffffu) * (y >> 16u) + (low >> 16u) + (more >> 16u);
  let other = (x >> 16u) * (y & 0xffffu) + (middle & 0xffffu);
  return vec2u(x * y + more, (x >> 16u) * (y >> 16u) + (middle >> 16u) + (other >> 16u));
}

fn upper_word_of_product(x: u32, y: u32) -> u32 { return word_product(x, y, 0u).y; }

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
  if (!is_finite(x) || is_nan(y) || is_zero(y)) { return quiet_nan(); }
  if (magnitude_bits(x) < magnitude_bits(y)) { return x; }
  let top = parts_of(x);
  let bottom = parts_of(y);
  var rest = top.digits % bottom.digits;
  for (var shift = u32(top.exponent - bottom.exponent); shift != 0u; shift -= min(shift, 8u)) {
    rest = (rest << min(shift, 8u)) % bottom.digits;
  }
  return with_sign(select(scaled(f32(rest), bottom.exponent), 0.0, rest == 0u), x);
}

fn remainder_float(x: f32, y: f32) -> f32 {
  let rest = truncated_remainder(x, y);
  if (is_zero(rest)) { return with_sign(rest, y); }
  return select(rest, rest + y, sign_bit(rest) != sign_bit(y));
}

fn floor_divide_float(x: f32, y: f32) -> f32 {
  let rest = select(truncated_remainder(x, y), 0.0, is_zero(y));
  let is_below = both(!is_zero(rest), sign_bit(rest) != sign_bit(y));
  let near = settled(divide(select(settled(x - rest), x, is_zero(rest)), y) - f32(is_below));
  let whole = settled(rounded_down(near));
  let value = settled(whole + f32(is_less(0.5, settled(near - whole))));
  return with_sign(value, bitcast<f32>(bitcast<u32>(x) ^ bitcast<u32>(y)));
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
