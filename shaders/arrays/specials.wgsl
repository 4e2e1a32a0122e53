// NaN, Inf, zeros and subnormals. A compiler may assume that there are none, and a device may take
// a subnormal for 0, so all that depends on them is decided from the bits.
//
// The kernel declares `hidden_zero`, which reads a 0 from its parameters.

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;

// A compiler cannot know this value, so it can neither fold it nor regroup arithmetic across it.
// The zero is added, since two `^` would cancel and two `|` would merge.
fn settled_bits(bits: u32) -> f32 { return bitcast<f32>(bits + hidden_zero()); }
fn settled(x: f32) -> f32 { return settled_bits(bitcast<u32>(x)); }
fn quiet_nan() -> f32 { return settled_bits(0x7fc00000u); }

// Unlike `&&` and `||`, these do not branch. `&` and `|` of bools do not compile on Metal.
fn both(x: bool, y: bool) -> bool { return select(false, y, x); }
fn either(x: bool, y: bool) -> bool { return select(y, true, x); }

fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & ~SIGN; }
fn is_zero(x: f32) -> bool { return magnitude_bits(x) == 0u; }
fn is_nan(x: f32) -> bool { return magnitude_bits(x) > INFINITY; }
fn is_inf(x: f32) -> bool { return magnitude_bits(x) == INFINITY; }
fn is_finite(x: f32) -> bool { return magnitude_bits(x) < INFINITY; }
// Finite, and not 0.
fn is_ordinary(x: f32) -> bool { return magnitude_bits(x) - 1u < INFINITY - 1u; }
fn is_negative(x: f32) -> bool { return bitcast<u32>(x) - (SIGN + 1u) < INFINITY; }
// Whether |x| < bound, which NaN is not.
fn is_within(x: f32, bound: f32) -> bool { return magnitude_bits(x) < bitcast<u32>(bound); }
fn sign_bit(x: f32) -> bool { return bitcast<u32>(x) >= SIGN; }
fn unordered(x: f32, y: f32) -> bool { return max(magnitude_bits(x), magnitude_bits(y)) > INFINITY; }

fn nan_if(is_invalid: bool, x: f32) -> f32 { return select(x, quiet_nan(), is_invalid); }
fn magnitude(x: f32) -> f32 { return bitcast<f32>(magnitude_bits(x)); }
fn negated(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ SIGN); }

fn with_sign(x: f32, of_this: f32) -> f32 {
  return bitcast<f32>(magnitude_bits(x) | (bitcast<u32>(of_this) & SIGN));
}

// Held to ±bound. So is NaN.
fn limited(x: f32, bound: f32) -> f32 {
  return with_sign(bitcast<f32>(min(magnitude_bits(x), bitcast<u32>(bound))), x);
}

// An integer in the order of the floats, and the same for both zeros.
fn rank_of(x: f32) -> i32 { return select(i32(magnitude_bits(x)), -i32(magnitude_bits(x)), sign_bit(x)); }

fn is_equal(x: f32, y: f32) -> bool { return both(rank_of(x) == rank_of(y), !is_nan(x)); }
fn is_less(x: f32, y: f32) -> bool { return both(rank_of(x) < rank_of(y), !unordered(x, y)); }
fn is_at_most(x: f32, y: f32) -> bool { return both(rank_of(x) <= rank_of(y), !unordered(x, y)); }
fn maximum(x: f32, y: f32) -> f32 { return nan_if(unordered(x, y), select(y, x, rank_of(x) > rank_of(y))); }
fn minimum(x: f32, y: f32) -> f32 { return nan_if(unordered(x, y), select(y, x, rank_of(x) < rank_of(y))); }

// |x| = digits · 2ᵉˣᵖᵒⁿᵉⁿᵗ, with 2²³ ≤ digits < 2²⁴. Zero comes out as 2⁻²⁷⁶.
struct Parts { digits: u32, exponent: i32 }

fn parts_of(x: f32) -> Parts {
  let is_subnormal = magnitude_bits(x) < 0x800000u;
  let bits = select(magnitude_bits(x), bitcast<u32>(f32(magnitude_bits(x))), is_subnormal);
  return Parts((bits & 0x7fffffu) | 0x800000u, i32(bits >> 23u) - select(150, 299, is_subnormal));
}

// x · 2ᵉˣᵖᵒⁿᵉⁿᵗ for a positive, normal x. It overflows to Inf, and underflows gradually.
fn scaled(x: f32, exponent: i32) -> f32 {
  let field = clamp(i32(bitcast<u32>(x) >> 23u) + exponent, -30, 255);
  let tail = bitcast<u32>(x) & 0x7fffffu;
  let subnormal = u32(round(bitcast<f32>(tail | (u32(min(field, 0) + 149) << 23u))));
  return settled_bits(select(subnormal, min(tail | (u32(field) << 23u), INFINITY), field > 0));
}
