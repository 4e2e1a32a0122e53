// NaN, Inf and signs.

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;

// A compiler may assume that there is no NaN or Inf, so these test the bits.
fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & ~SIGN; }
fn is_nan(x: f32) -> bool { return magnitude_bits(x) > INFINITY; }
fn is_inf(x: f32) -> bool { return magnitude_bits(x) == INFINITY; }
fn is_finite(x: f32) -> bool { return magnitude_bits(x) < INFINITY; }
fn sign_bit(x: f32) -> bool { return bitcast<u32>(x) >= SIGN; }
fn unordered(x: f32, y: f32) -> bool { return is_nan(x) | is_nan(y); }
// A constant NaN does not compile.
fn nan_like(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) | 0x7fc00000u); }

fn with_sign(x: f32, of_this: f32) -> f32 {
  return bitcast<f32>(magnitude_bits(x) | (bitcast<u32>(of_this) & SIGN));
}

fn maximum(x: f32, y: f32) -> f32 { return select(max(x, y), nan_like(x), unordered(x, y)); }
fn minimum(x: f32, y: f32) -> f32 { return select(min(x, y), nan_like(x), unordered(x, y)); }
