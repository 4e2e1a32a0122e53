// The kin of exp and log that WGSL lacks, or that lose their digits near 0 there.

const LN_2 = 0.6931471805599453;

fn exp_minus_one(x: f32) -> f32 {
  var series = 0.0;
  for (var n = 10.0; n > 1.5; n -= 1.0) { series = (1.0 + series) * x / n; }
  return select(exp(x) - 1.0, with_sign(x + x * series, x), abs(x) < 0.7);
}

// Half of eˣ, which may be finite where eˣ is not.
fn half_exp(x: f32) -> f32 {
  let root = exp(0.5 * x);
  return select(0.5 * exp(x), settled(0.5 * root) * root, x > 88.0);
}

fn hyperbolic_sine(x: f32) -> f32 {
  let growth = exp_minus_one(abs(x));
  return with_sign(select(half_exp(abs(x)), 0.5 * (growth + growth / (growth + 1.0)), abs(x) < 20.0), x);
}

fn hyperbolic_cosine(x: f32) -> f32 { return half_exp(abs(x)) + 0.5 * exp(-abs(x)); }

fn area_sine(x: f32) -> f32 {
  let near = log_one_plus(abs(x) + x * x / (1.0 + sqrt(1.0 + x * x)));
  return with_sign(select(logarithm(abs(x)) + LN_2, near, abs(x) < 4096.0), x);
}

fn area_cosine(x: f32) -> f32 {
  let excess = settled(x - 1.0);
  let value = select(logarithm(x) + LN_2, log_one_plus(excess + sqrt(excess * (excess + 2.0))), x < 4096.0);
  return select(value, nan_like(x), x < 1.0);
}

fn area_tangent(x: f32) -> f32 {
  let value = 0.5 * log_one_plus(2.0 * abs(x) / (1.0 - abs(x)));
  return select(with_sign(value, x), nan_like(x), abs(x) > 1.0);
}

// Exact at the powers of ten.
fn decimal_logarithm(x: f32) -> f32 {
  let rough = logarithm(x) * 0.4342944819032518;
  return select(rough, round(rough), (x >= 1.0) & (power(10.0, round(rough)) == x));
}

fn cube_root(x: f32) -> f32 {
  let rough = exp2(log2(abs(x)) / 3.0);
  let better = rough - (rough - divide(abs(x), rough * rough)) / 3.0;
  return select(x, with_sign(better, x), is_finite(x) & (x != 0.0));
}

fn hypotenuse(x: f32, y: f32) -> f32 {
  let long = max(abs(x), abs(y));
  let scale = select(select(1.0, 0x1p70f, long < 1e-18), 0x1p-70f, long > 1e18);
  let sides = vec2f(settled(x * scale), settled(y * scale));
  let value = select(settled(sqrt(dot(sides, sides))) / scale, nan_like(x), unordered(x, y));
  return select(value, select(abs(y), abs(x), is_inf(x)), is_inf(x) | is_inf(y));
}

// In the base whose natural logarithm is `unit`.
fn log_of_sum(x: f32, y: f32, unit: f32) -> f32 {
  let gap = select(abs(x - y), 0.0, x == y);
  return maximum(x, y) + log_one_plus(exp(-gap * unit)) / unit;
}
