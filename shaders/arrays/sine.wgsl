// WGSL's own sine may be 2⁻¹¹ off, and anything beyond ±π.

// 1/2π, after a word of zeros.
const TURNS_PER_RADIAN = array(
  0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);

fn turn_bits(first: u32) -> u32 {
  let shift = first % 32u;
  return (TURNS_PER_RADIAN[first / 32u] << shift) | ((TURNS_PER_RADIAN[first / 32u + 1u] >> 1u) >> (31u - shift));
}

// The sine of |x| and this many quarter turns. Whole turns are dropped in integers, which is exact.
fn turned_sine(x: f32, quarters: u32) -> f32 {
  var quadrant = quarters;
  var rest = abs(x);
  if (magnitude_bits(x) > 0x3f490fdbu) {
    let digits = (magnitude_bits(x) & 0x7fffffu) | 0x800000u;
    let first = (magnitude_bits(x) >> 23u) - 118u;
    let second_word = turn_bits(first + 32u);
    let carried = upper_word_of_product(digits, turn_bits(first + 64u));
    let low = digits * second_word + carried;
    let high = digits * turn_bits(first) + upper_word_of_product(digits, second_word) + u32(low < carried);
    quadrant += (high + 0x20000000u) >> 30u;
    let flip = 0u - ((high >> 29u) & 1u);
    let size = f32((high ^ flip) & 0x1fffffffu) + f32(low ^ flip) * 0x1p-32f;
    rest = select(size, -size, flip != 0u) * (6.283185307179586 * 0x1p-32);
  }
  let z = rest * rest;
  let odd = rest + rest * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0))));
  let even = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z * (1.0 / 3628800.0)))));
  let value = bitcast<f32>(bitcast<u32>(select(odd, even, (quadrant & 1u) != 0u)) ^ ((quadrant & 2u) << 30u));
  return nan_if(!is_finite(x), value);
}

fn sine(x: f32) -> f32 { return turned_sine(x, 2u * u32(sign_bit(x))); }
fn cosine(x: f32) -> f32 { return turned_sine(x, 1u); }
fn tangent(x: f32) -> f32 { return divide(sine(x), cosine(x)); }
