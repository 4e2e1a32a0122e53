// exp, log and power. WGSL's own are too rough, and undefined at the edges.
//
// Where more than 24 bits are needed, a number is the sum of a short head and a small tail. A product
// of heads is exact, so it makes no difference whether the compiler fuses it into an addition.

const LN_2 = 0.6931471805599453;
const LN_2_HEAD = 22713.0 / 32768.0;
const LN_5_4 = 0.22314355131420976;
const LN_5_4_HEAD = 7312.0 / 32768.0;
const LOG2_E = 1.4426950408889634;

// The first 12 bits.
fn head_of(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u); }

// (1 + excess) · 2ᵗʷᵒˢ
struct Growth { excess: f32, twos: i32 }

// e to the power of head + tail, for a tail below 1. Taylor's series covers ±ln(2)/2.
fn growth_of(head: f32, tail: f32) -> Growth {
  let x = limited(head, 128.0);
  let twos = round((x + tail) * LOG2_E);
  let exact = settled(x - twos * LN_2_HEAD);
  let small = settled(tail - twos * (LN_2 - LN_2_HEAD));
  let r = settled(exact + small);
  let high = 1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0 + r * (1.0 / 40320.0)));
  let curve = r * r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * high)));
  return Growth(settled(exact + settled(small + curve)), i32(twos));
}

fn grown(growth: Growth, more_twos: i32) -> f32 { return scaled(1.0 + growth.excess, growth.twos + more_twos); }
fn exponential(x: f32) -> f32 { return nan_if(is_nan(x), grown(growth_of(x, 0.0), 0)); }

// The logarithm of an ordinary |x| to about 32 bits, as a head and a tail.
fn long_logarithm(x: f32) -> vec2f {
  // The fraction is divided by the nearest of 1, 5/4, 8/5 and 2, which are here in twentieths.
  let parts = parts_of(x);
  let is_high = parts.digits > 11863283u;
  let is_inner = parts.digits - 9378749u < 15005998u - 9378749u;
  let centre = select(select(20, 25, is_inner), select(40, 32, is_inner), is_high) << 21u;
  let twos = f32(parts.exponent + 23 + i32(is_high));
  let steps = select(0.0, select(1.0, -1.0, is_high), is_inner);

  // What is left is 2·atanh(s), for s = top / bottom.
  let top = f32(5 * i32(parts.digits) - centre);
  let bottom = 5 * i32(parts.digits) + centre;
  let inverse = settled(1.0 / f32(bottom));
  let s_head = head_of(top * inverse);
  let rest = settled(top - s_head * f32(bottom & 0x7fff0000)) - s_head * f32(bottom & 0xffff);
  let s_tail = settled(settled(rest) * inverse);
  let s = settled(s_head + s_tail);
  let z = s * s;

  let whole = settled(twos * LN_2_HEAD + steps * LN_5_4_HEAD);
  let series = s * z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0)));
  let small = settled(twos * (LN_2 - LN_2_HEAD) + steps * (LN_5_4 - LN_5_4_HEAD) + 2.0 * s_tail + series);
  let head = head_of(whole + 2.0 * s_head + small);
  return vec2f(head, settled(settled(settled(whole - head) + 2.0 * s_head) + small));
}

// Of two numbers that each have a head of 12 bits.
fn long_times(x: vec2f, y: vec2f) -> vec2f {
  return vec2f(settled(x.x * y.x), settled(x.x * y.y + x.y * (y.x + y.y)));
}

// Rounds a logarithm of x, in any base.
fn as_logarithm(value: vec2f, x: f32) -> f32 {
  let limit = select(x, settled_bits(SIGN | INFINITY), is_zero(x));
  return nan_if(is_negative(x), select(limit, value.x + value.y, is_ordinary(x)));
}

fn logarithm(x: f32) -> f32 { return as_logarithm(long_logarithm(x), x); }

// It is less than half a unit off before it is rounded, so a result that float32 can hold is exact.
fn power(x: f32, y: f32) -> f32 {
  // Beyond this, every exponent is even, and takes every base but ±1 out of range.
  let exponent = limited(y, 0x1p40f);
  let head = head_of(exponent);
  let product = long_times(long_logarithm(x), vec2f(head, settled(exponent - head)));
  let limit = settled_bits(select(0u, INFINITY, is_zero(x) == sign_bit(y)));
  let size = select(limit, grown(growth_of(product.x, limited(product.y, 0.5)), 0), is_ordinary(x));

  let is_whole = magnitude_bits(trunc(exponent)) == magnitude_bits(exponent);
  let is_odd = both(is_whole, (i32(limited(y, 0x1p24f)) & 1) != 0);
  let is_invalid = either(unordered(x, y), both(both(sign_bit(x), is_ordinary(x)), !is_whole));
  let value = nan_if(is_invalid, select(size, with_sign(size, x), is_odd));
  return select(value, 1.0, either(is_zero(y), bitcast<u32>(x) == 0x3f800000u));
}
