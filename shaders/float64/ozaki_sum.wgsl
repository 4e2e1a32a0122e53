// Adds sums of digit products to a 128-bit total for each element, and at last rounds to float64.
//
// The products of the two first digits are shifted by 88 bits, so a total counts 2^-104.

struct Parameters {
  first_group: u32, count: u32, rows: u32, cols: u32, parts: u32,
  shift: u32, is_first: u32, is_last: u32, first_row: u32,
  offset: u32, matrix_stride: u32, row_stride: u32, col_stride: u32,
  // `rows` from `first_row` on are summed, out of these in each matrix.
  all_rows: u32,
}

@group(0) @binding(0) var<uniform> p: Parameters;
// [matrix][part][row][col]
@group(0) @binding(1) var<storage, read> sums: array<i32>;
@group(0) @binding(2) var<storage, read> row_exponents: array<i32>;
@group(0) @binding(3) var<storage, read> col_exponents: array<i32>;
@group(0) @binding(4) var<storage, read_write> totals: array<vec4u>;
@group(0) @binding(5) var<storage, read_write> result: array<vec2u>;

// total · 2^scale, to the nearest, with ties to even. Subnormal results are kept.
fn rounded(total: vec4u, scale: i32) -> vec2u {
  let sign = total.w & 0x80000000u;
  let magnitude = select(total, wide_negate(total), sign != 0u);
  let top = wide_top_bit(magnitude);
  if (top < 0) { return vec2u(); }
  let exponent = max(top + scale + 1023, 1);
  if (exponent >= 0x7ff) { return vec2u(0u, sign | 0x7ff00000u); }
  let dropped = exponent - 1075 - scale;
  let mantissa = wide_shift(magnitude, -dropped);
  let rest = wide_shift(magnitude, 128 - dropped);
  let beyond_half = any(vec4u(rest.xyz, rest.w << 1u) != vec4u());
  let up = rest.w >= 0x80000000u && (beyond_half || (mantissa.x & 1u) != 0u);
  // The leading bit, and any carry from rounding, run on into the exponent.
  let bits = wide_add(mantissa, vec4u(u32(up), u32(exponent - 1) << 20u, 0u, 0u));
  return vec2u(bits.x, bits.y | sign);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let index = p.first_group * 256u + id.x;
  if (index >= p.count) { return; }
  let size = p.rows * p.cols;
  let matrix = index / size;
  var total = vec4u();
  for (var part = 0u; part < p.parts; part++) {
    let sum = sums[(matrix * p.parts + part) * size + index % size];
    total = wide_add(total, vec4u(bitcast<u32>(sum), vec3u(bitcast<u32>(sum >> 31u))));
  }
  total = wide_shift(total, i32(p.shift));
  if (p.is_first == 0u) { total = wide_add(total, totals[index]); }
  if (p.is_last == 0u) {
    totals[index] = total;
    return;
  }
  let row = index % size / p.cols;
  let col = index % p.cols;
  let row_exponent = row_exponents[matrix * p.all_rows + p.first_row + row];
  let exponents = row_exponent + col_exponents[matrix * p.cols + col];
  let at = p.offset + matrix * p.matrix_stride + row * p.row_stride + col * p.col_stride;
  result[at] = rounded(total, exponents - 2 * 1020 - 104);
}
