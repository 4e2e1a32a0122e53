// Taylor's series, in fixed point. The host declares COEFFICIENTS, in units of 2⁻⁶⁴: 1/n! at n, and
// 1/(2n + 1) at ODD_INVERSES + n.

// c₀·z + c₁·z² + …, for |z| < 1, with `count` coefficients that lie `step` apart and fall fast enough.
fn series(z: Extended, first: u32, step: u32, count: u32) -> Extended {
  let size = long_right(z.digits, u32(-1 - z.exponent));
  var total = vec2u();
  for (var left = count; left != 0u; left--) {
    let later = whole_product(total, size).zw;
    total = long_sum(COEFFICIENTS[first + (left - 1u) * step], select(later, long_negative(later), has_sign(z)));
  }
  return product_of(z, normalised(total, -1, 0u));
}

// x·(1 + share)
fn with_share(x: Extended, share: Extended) -> Extended { return product_of(x, sum_of(ONE, share)); }
