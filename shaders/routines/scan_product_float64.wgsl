// A running product keeps its exponent apart, as that of scan_product.wgsl does.

alias Total = Extended;

fn total_of(x: vec2u) -> Total { return of_double(x); }
fn number_of(total: Total) -> vec2u { return as_double(total); }

// Its digits are rounded as those of a float64.
fn combined(x: Total, y: Total) -> Total {
  let exact = product_of(x, y);
  return doubled(of_double(as_double(doubled(exact, -exact.exponent))), exact.exponent);
}
