// WGSL allows its own arctangent to be 4,096 units in the last place off.

const RIGHT_ANGLE = 1.5707963267948966;

fn angle_of(y: f32, x: f32) -> f32 {
  // A GPU may give 0 for a quotient with a huge divisor.
  let scale = select(1.0, 0.25, max(abs(x), abs(y)) > 1e37);
  let short = min(abs(x), abs(y)) * scale;
  let long = max(abs(x), abs(y)) * scale;
  var slope = select(divide(short, long), 0.0, (short == 0.0) | is_inf(long));
  if (is_inf(short)) { slope = 1.0; }
  let is_steep = slope > 0.4142;
  let rest = select(slope, divide(slope - 1.0, slope + 1.0), is_steep);
  var series = 0.0;
  for (var odd = 19.0; odd > 2.0; odd -= 2.0) { series = (1.0 / odd - series) * rest * rest; }
  var angle = rest - rest * series + select(0.0, RIGHT_ANGLE / 2.0, is_steep);
  if (abs(y) > abs(x)) { angle = RIGHT_ANGLE - angle; }
  if (sign_bit(x)) { angle = 2.0 * RIGHT_ANGLE - angle; }
  return select(with_sign(angle, y), nan_like(x), unordered(x, y));
}

// The other side of a right triangle whose longest is 1.
fn other_side(x: f32) -> f32 {
  return select(sqrt(settled(1.0 - x) * settled(1.0 + x)), nan_like(x), abs(x) > 1.0);
}
