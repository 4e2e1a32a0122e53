// A running product of floats keeps its exponent apart. Otherwise a part of it could overflow where
// the whole does not, and turn an earlier 0 into NaN.

struct Total { fraction: f32, exponent: i32 }

fn total_of(word: u32) -> Total { return Total(fraction_of(bitcast<f32>(word)), exponent_of(bitcast<f32>(word))); }
fn word_of(total: Total) -> u32 { return bitcast<u32>(times_power_of_two(total.fraction, total.exponent)); }

fn combined(x: Total, y: Total) -> Total {
  let product = total_of(bitcast<u32>(settled(x.fraction * y.fraction)));
  return Total(product.fraction, clamp(product.exponent + x.exponent + y.exponent, -0x20000000, 0x20000000));
}
