// The kin of exp and log, which are in powers.wgsl.

const LOG2_E_HEAD = 2954.0 / 2048.0;
const LOG10_E = 0.4342944819032518;
const LOG10_E_HEAD = 1778.0 / 4096.0;

// For the functions that are x itself near 0. That keeps subnormals, and the sign of 0.
fn unless_tiny(x: f32, value: f32) -> f32 {
  return select(value, x, either(is_within(x, 0x1p-26f), is_nan(x)));
}

fn binary_exponential(x: f32) -> f32 {
  let near = limited(x, 200.0);
  let twos = round(near);
  return nan_if(is_nan(x), grown(growth_of(settled(near - twos) * LN_2, 0.0), i32(twos)));
}

// Up to 2³⁰.
fn less_one(growth: Growth) -> f32 {
  let unit = bitcast<f32>(u32(127 + clamp(growth.twos, -30, 30)) << 23u);
  return settled(settled(unit - 1.0) + unit * growth.excess);
}

fn exp_minus_one(x: f32) -> f32 {
  let growth = growth_of(x, 0.0);
  return unless_tiny(x, select(grown(growth, 0), less_one(growth), growth.twos <= 30));
}

fn hyperbolic_sine(x: f32) -> f32 {
  let growth = growth_of(magnitude(x), 0.0);
  let gain = less_one(growth);
  let size = select(grown(growth, -1), 0.5 * (gain + gain / (gain + 1.0)), growth.twos <= 30);
  return unless_tiny(x, with_sign(size, x));
}

fn hyperbolic_cosine(x: f32) -> f32 {
  let half = grown(growth_of(magnitude(x), 0.0), -1);
  return nan_if(is_nan(x), select(half, half + 0.25 / half, is_within(x, 20.0)));
}

fn hyperbolic_tangent(x: f32) -> f32 {
  let gain = less_one(growth_of(2.0 * magnitude(limited(x, 10.0)), 0.0));
  let is_near = gain < 2.0;
  let share = settled(select(2.0, gain, is_near) / (gain + 2.0));
  return unless_tiny(x, with_sign(select(1.0 - share, share, is_near), x));
}

fn binary_logarithm(x: f32) -> f32 {
  return as_logarithm(long_times(long_logarithm(x), vec2f(LOG2_E_HEAD, LOG2_E - LOG2_E_HEAD)), x);
}

fn decimal_logarithm(x: f32) -> f32 {
  return as_logarithm(long_times(long_logarithm(x), vec2f(LOG10_E_HEAD, LOG10_E - LOG10_E_HEAD)), x);
}

fn log_one_plus(x: f32) -> f32 {
  let sum = settled(1.0 + x);
  let lost = select(0.0, settled(x - settled(sum - 1.0)) / sum, is_within(x, 0x1p24f));
  let value = long_logarithm(sum);
  return unless_tiny(x, as_logarithm(vec2f(value.x, settled(value.y + lost)), sum));
}

// log(x + side), where side² = x² ± 1, from its excess over 1 or else as log(2x).
fn area_of(x: f32, excess: f32) -> f32 {
  let is_near = is_within(x, 4096.0);
  return settled(log_one_plus(settled(select(x - 1.0, excess, is_near)))) + select(LN_2, 0.0, is_near);
}

fn area_sine(x: f32) -> f32 {
  let size = magnitude(x);
  return unless_tiny(x, with_sign(area_of(size, size + x * x / (1.0 + sqrt(1.0 + x * x))), x));
}

fn area_cosine(x: f32) -> f32 {
  let above = settled(x - 1.0);
  return nan_if(is_less(x, 1.0), area_of(x, above + square_root(above * settled(above + 2.0))));
}

fn area_tangent(x: f32) -> f32 {
  let size = magnitude(x);
  let value = 0.5 * log_one_plus(divide(2.0 * size, settled(1.0 - size)));
  return unless_tiny(x, nan_if(is_less(1.0, size), with_sign(settled(value), x)));
}

fn cube_root(x: f32) -> f32 {
  let parts = parts_of(x);
  let thirds = (parts.exponent + 300) / 3 - 100;
  let cube = f32(parts.digits << u32(parts.exponent - 3 * thirds));
  let rough = settled(exp2(log2(cube) / 3.0));
  let better = rough - settled(rough - divide(cube, rough * rough)) / 3.0;
  return select(x, with_sign(scaled(better, thirds), x), is_ordinary(x));
}

fn hypotenuse(x: f32, y: f32) -> f32 {
  let one = parts_of(x);
  let other = parts_of(y);
  let exponent = max(one.exponent, other.exponent);
  let sides = vec2f(
    scaled(f32(one.digits), one.exponent - exponent), scaled(f32(other.digits), other.exponent - exponent));
  let value = nan_if(unordered(x, y), scaled(square_root(dot(sides, sides)), exponent));
  return select(value, settled_bits(INFINITY), either(is_inf(x), is_inf(y)));
}

// The lesser less the greater. Equal infinities are no distance apart.
fn shortfall(x: f32, y: f32) -> f32 { return select(with_sign(settled(x - y), -1.0), 0.0, is_equal(x, y)); }

fn log_of_sum(x: f32, y: f32) -> f32 {
  return maximum(x, y) + settled(log_one_plus(exponential(shortfall(x, y))));
}

fn binary_log_of_sum(x: f32, y: f32) -> f32 {
  return maximum(x, y) + settled(log_one_plus(binary_exponential(shortfall(x, y))) * LOG2_E);
}
