// Unsigned words in the order in which NumPy sorts floats: both zeros alike, and every NaN last.

// `infinity` is that number's high word.
fn float_key(bits: vec2u, infinity: u32) -> vec2u {
  let high = bits.y & ~SIGN;
  if ((high | u32(bits.x != 0u)) > infinity) { return ~vec2u(); }
  return select(vec2u(bits.x, high | SIGN), ~bits, bits.y >= SIGN && (high | bits.x) != 0u);
}
