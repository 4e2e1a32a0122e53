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
  let magnitude = half & 0x7fffu;
  var bits = (magnitude << 13u) | 0x7f800000u;
  if (magnitude < 0x400u) { bits = bitcast<u32>(f32(magnitude) * 0x1p-24f); }
  return bitcast<f32>(bits | ((half & 0x8000u) << 16u));
}

fn to_half(value: f32) -> u32 {
  let magnitude = bitcast<u32>(value) & 0x7fffffffu;
  var half = min((magnitude - 0x38000000u + 0xfffu + ((magnitude >> 13u) & 1u)) >> 13u, 0x7c00u);
  if (magnitude < 0x38800000u) { half = u32(round(abs(value) * 0x1p24f)); }
  if (magnitude > 0x7f800000u) { half = 0x7e00u; }
  return half | ((bitcast<u32>(value) >> 16u) & 0x8000u);
}

fn round_to_half(value: f32) -> f32 {
  return from_half(to_half(value));
}
