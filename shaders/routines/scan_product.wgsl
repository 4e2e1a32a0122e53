// A running product of floats keeps its exponent apart. Otherwise a part of it could overflow where
// the whole does not, and turn an earlier 0 into NaN.

struct Total { fraction: f32, exponent: i32 }

fn total_of(x: f32) -> Total { return Total(fraction_of(x), exponent_of(x)); }
fn number_of(total: Total) -> f32 { return times_power_of_two(total.fraction, total.exponent); }

fn combined(x: Total, y: Total) -> Total {
  let product = total_of(settled(x.fraction * y.fraction));
  return Total(product.fraction, clamp(product.exponent + x.exponent + y.exponent, -0x20000000, 0x20000000));
}
