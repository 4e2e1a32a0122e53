// WGSL allows its own arctangent to be 4,096 units in the last place off.

const RIGHT_ANGLE = 1.5707963267948966;

fn angle_of(y: f32, x: f32) -> f32 {
  let short = bitcast<f32>(min(magnitude_bits(x), magnitude_bits(y)));
  let long = bitcast<f32>(max(magnitude_bits(x), magnitude_bits(y)));
  let slope = select(select(divide(short, long), 0.0, is_zero(short)), 1.0, is_inf(short));
  let is_steep = slope > 0.4142;
  let rest = select(slope, divide(slope - 1.0, slope + 1.0), is_steep);
  var series = 0.0;
  for (var odd = 19.0; odd > 2.0; odd -= 2.0) { series = (1.0 / odd - series) * rest * rest; }
  var angle = rest - rest * series + select(0.0, RIGHT_ANGLE / 2.0, is_steep);
  if (magnitude_bits(y) > magnitude_bits(x)) { angle = RIGHT_ANGLE - angle; }
  if (sign_bit(x)) { angle = 2.0 * RIGHT_ANGLE - angle; }
  return nan_if(unordered(x, y), with_sign(angle, y));
}

// The other side of a right triangle whose longest is 1.
fn other_side(x: f32) -> f32 { return square_root(settled(settled(1.0 - x) * settled(1.0 + x))); }
