// Elements as they are stored. WGSL has only 32-bit types, so narrower ones are lanes of a word.

fn lane(word: u32, at: u32, bits: u32) -> u32 {
  return extractBits(word, at * bits % 32u, bits);
}

fn signed_lane(word: u32, at: u32, bits: u32) -> i32 {
  return extractBits(bitcast<i32>(word), at * bits % 32u, bits);
}

// WGSL's own float16 conversions may round either way and flush subnormals, so these use the bits,
// except to widen a normal number.
fn from_half(half: u32) -> f32 {
  if (((half + 0x400u) & 0x7800u) != 0u) { return unpack2x16float(half).x; }
  let size = half & 0x7fffu;
  var bits = (size << 13u) | 0x7f800000u;
  if (size < 0x400u) { bits = bitcast<u32>(f32(size) * 0x1p-24f); }
  return bitcast<f32>(bits | ((half & 0x8000u) << 16u));
}

fn round_to_half(value: f32) -> f32 {
  let x = settled(value);
  let bits = magnitude_bits(x);
  let normal = select((bits + 0xfffu + ((bits >> 13u) & 1u)) & ~0x1fffu, max(bits, INFINITY), bits >= 0x477ff000u);
  let subnormal = bitcast<u32>(round(bitcast<f32>(bits) * 0x1p24f) * 0x1p-24f);
  return with_sign(bitcast<f32>(select(normal, subnormal, bits < 0x38800000u)), x);
}

// For a value that is rounded already.
fn to_half(value: f32) -> u32 {
  let bits = magnitude_bits(value);
  let normal = select(min((bits - 0x38000000u) >> 13u, 0x7c00u), 0x7e00u, bits > INFINITY);
  return select(normal, u32(magnitude(value) * 0x1p24f), bits < 0x38800000u) | ((bitcast<u32>(value) >> 16u) & 0x8000u);
}
