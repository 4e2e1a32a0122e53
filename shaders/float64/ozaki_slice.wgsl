// Writes each row of a float64 or float32 stack as 12 signed bytes an element, in fixed point.
//
// With E the row's greatest biased exponent, an element is 2^(E - 1020) · Σ digit[s] · 256^-(s + 1).
// The sum is below 1/4 in magnitude. One workgroup takes one row.

struct Parameters {
  first_group: u32, rows: u32, depth: u32, is_double: u32,
  offset: u32, matrix_stride: u32, row_stride: u32, depth_stride: u32,
  operand: u32,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> high: array<u32>;
@group(0) @binding(3) var<storage, read_write> middle: array<u32>;
@group(0) @binding(4) var<storage, read_write> low: array<u32>;
@group(0) @binding(5) var<storage, read_write> magnitudes: array<f32>;
@group(0) @binding(6) var<storage, read_write> exponents: array<u32>;
// `Survey` of bridge/devices/webgpu/products/ozaki.py.
@group(0) @binding(7) var<storage, read_write> survey: array<atomic<u32>, 4>;

var<workgroup> greatest: atomic<u32>;

// mantissa · 2^(exponent - 1075)
struct Number { negative: bool, exponent: u32, mantissa: vec2u }

fn number_at(index: u32) -> Number {
  if (p.is_double != 0u) {
    let top = source[2u * index + 1u];
    let exponent = extractBits(top, 20u, 11u);
    let mantissa = vec2u(source[2u * index], (top & 0xfffffu) | (min(exponent, 1u) << 20u));
    return Number(top >= 0x80000000u, max(exponent, 1u), mantissa);
  }
  let bits = source[index];
  let exponent = extractBits(bits, 23u, 8u);
  let mantissa = (bits & 0x7fffffu) | (min(exponent, 1u) << 23u);
  let widened = select(max(exponent, 1u) + 896u, 0x7ffu, exponent == 0xffu);
  return Number(bits >= 0x80000000u, widened, vec2u(mantissa << 29u, mantissa >> 3u));
}

// Its share of the row's scale, rounded down. Nothing but zero is below 2^-60.
fn magnitude_of(x: Number, drop: u32) -> f32 {
  let scale = bitcast<f32>((127u - 23u - min(drop, 64u)) << 23u);
  return select(max(f32(x.mantissa.y) * scale, 0x1p-60f), 0.0, all(x.mantissa == vec2u()));
}

@compute @workgroup_size(64)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let line = p.first_group + group.x;
  let start = p.offset + line / p.rows * p.matrix_stride + line % p.rows * p.row_stride;
  var exponent = 1u;
  for (var k = thread; k < p.depth; k += 64u) {
    exponent = max(exponent, number_at(start + k * p.depth_stride).exponent);
  }
  atomicMax(&greatest, exponent);
  workgroupBarrier();
  exponent = atomicLoad(&greatest);

  var used = vec4u();
  for (var k = thread; k < p.depth; k += 64u) {
    let x = number_at(start + k * p.depth_stride);
    let drop = exponent - x.exponent;
    var fixed = wide_shift(vec4u(x.mantissa, 0u, 0u), 41 - i32(drop));
    if (x.negative) { fixed = wide_negate(fixed); }
    // Adding 128 to each byte, with carries, and taking it off without, makes them signed digits.
    const HALVES = vec4u(vec3u(0x80808080u), 0u);
    let digits = wide_add(fixed, HALVES) ^ HALVES;
    let at = line * p.depth + k;
    high[at] = digits.z;
    middle[at] = digits.y;
    low[at] = digits.x;
    magnitudes[at] = magnitude_of(x, drop);
    used |= digits;
  }
  var zero_bits = countTrailingZeros(used.x);
  if (zero_bits == 32u) { zero_bits += countTrailingZeros(used.y); }
  if (zero_bits == 64u) { zero_bits += countTrailingZeros(used.z); }
  let count = 12u - zero_bits / 8u;
  if (atomicLoad(&survey[p.operand]) < count) { atomicMax(&survey[p.operand], count); }
  if (thread == 0u) {
    exponents[line] = exponent;
    if (exponent == 0x7ffu) { atomicStore(&survey[3], 1u); }
  }
}
