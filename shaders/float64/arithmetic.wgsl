// The functions of float64 whose results are NumPy's, bit for bit.

const DOUBLE_ONE = vec2u(0u, 0x3ff00000u);
const DOUBLE_HALF = vec2u(0u, 0x3fe00000u);
const DOUBLE_INFINITY = vec2u(0u, 0x7ff00000u);
const DOUBLE_NAN = vec2u(0u, 0x7ff80000u);

fn double_absolute(x: vec2u) -> vec2u { return x & ~FIRST_DIGIT; }
fn double_negative(x: vec2u) -> vec2u { return x ^ FIRST_DIGIT; }
fn double_copysign(x: vec2u, y: vec2u) -> vec2u { return double_absolute(x) | (y & FIRST_DIGIT); }
fn double_signbit(x: vec2u) -> bool { return x.y >= SIGN; }
fn double_is_zero(x: vec2u) -> bool { return (x.x | (x.y << 1u)) == 0u; }
fn double_isnan(x: vec2u) -> bool { return ((x.y & ~SIGN) | min(x.x, 1u)) > DOUBLE_INFINITY.y; }
fn double_isinf(x: vec2u) -> bool { return all(double_absolute(x) == DOUBLE_INFINITY); }
fn double_isfinite(x: vec2u) -> bool { return (x.y & ~SIGN) < DOUBLE_INFINITY.y; }
fn are_ordered(x: vec2u, y: vec2u) -> bool { return !either(double_isnan(x), double_isnan(y)); }

// A signed integer in the order of the floats, and the same for both zeros.
fn double_rank(x: vec2u) -> vec2u { return select(x, long_negative(double_absolute(x)), x.y >= SIGN); }
fn ranks_below(x: vec2u, y: vec2u) -> bool { return signed_less(double_rank(x), double_rank(y)); }

fn double_equal(x: vec2u, y: vec2u) -> bool { return either(both(all(x == y), !double_isnan(x)), double_is_zero(x | y)); }
fn double_not_equal(x: vec2u, y: vec2u) -> bool { return !double_equal(x, y); }
fn double_less(x: vec2u, y: vec2u) -> bool { return both(ranks_below(x, y), are_ordered(x, y)); }
fn double_less_equal(x: vec2u, y: vec2u) -> bool { return both(!ranks_below(y, x), are_ordered(x, y)); }

// A NaN is taken, or else passed over.
fn taking_nan(x: vec2u, y: vec2u, takes_x: bool) -> vec2u { return select(y, x, select(double_isnan(x), takes_x, are_ordered(x, y))); }
fn passing_nan(x: vec2u, y: vec2u, takes_x: bool) -> vec2u { return select(y, x, select(double_isnan(y), takes_x, are_ordered(x, y))); }
fn double_maximum(x: vec2u, y: vec2u) -> vec2u { return taking_nan(x, y, ranks_below(y, x)); }
fn double_minimum(x: vec2u, y: vec2u) -> vec2u { return taking_nan(x, y, ranks_below(x, y)); }
fn double_fmax(x: vec2u, y: vec2u) -> vec2u { return passing_nan(x, y, ranks_below(y, x)); }
fn double_fmin(x: vec2u, y: vec2u) -> vec2u { return passing_nan(x, y, ranks_below(x, y)); }

fn double_sign(x: vec2u) -> vec2u {
  return select(select(double_copysign(DOUBLE_ONE, x), vec2u(), double_is_zero(x)), x, double_isnan(x));
}

fn double_heaviside(x: vec2u, at_zero: vec2u) -> vec2u {
  return select(select(select(DOUBLE_ONE, vec2u(), x.y >= SIGN), at_zero, double_is_zero(x)), x, double_isnan(x));
}

fn double_add(x: vec2u, y: vec2u) -> vec2u { return as_double(sum_of(of_double(x), of_double(y))); }
fn double_subtract(x: vec2u, y: vec2u) -> vec2u { return double_add(x, double_negative(y)); }
fn double_multiply(x: vec2u, y: vec2u) -> vec2u { return as_double(product_of(of_double(x), of_double(y))); }
fn double_divide(x: vec2u, y: vec2u) -> vec2u { return as_double(quotient_of(of_double(x), of_double(y))); }
fn double_sqrt(x: vec2u) -> vec2u { return as_double(root_of(of_double(x))); }

// The bits of x that lie after the point, if |x| is 1 or more.
fn after_the_point(x: vec2u) -> vec2u { return long_right(~vec2u(), extractBits(x.y, 20u, 11u) - 1011u); }
fn is_below_one(x: vec2u) -> bool { return (x.y & ~SIGN) < DOUBLE_ONE.y; }

// Adds `nudge` to the bits after the point before it drops them. Below 1, `rises` says which way it goes.
fn double_whole(x: vec2u, nudge: vec2u, rises: bool) -> vec2u {
  let small = double_copysign(select(vec2u(), DOUBLE_ONE, both(rises, !double_is_zero(x))), x);
  return select(long_sum(x, nudge & after_the_point(x)) & ~after_the_point(x), small, is_below_one(x));
}

fn double_trunc(x: vec2u) -> vec2u { return double_whole(x, vec2u(), false); }
fn double_floor(x: vec2u) -> vec2u { return double_whole(x, vec2u(0u - (x.y >> 31u)), x.y >= SIGN); }
fn double_ceil(x: vec2u) -> vec2u { return double_negative(double_floor(double_negative(x))); }
fn is_odd(whole: vec2u) -> bool { return (as_integer(of_double(whole)).x & 1u) != 0u; }

fn double_rint(x: vec2u) -> vec2u {
  let nudge = long_sum(long_right(after_the_point(x), 1u), vec2u(u32(is_odd(x)), 0u));
  return double_whole(x, nudge, unsigned_less(DOUBLE_HALF, double_absolute(x)));
}

fn double_fmod(x: vec2u, y: vec2u) -> vec2u {
  if (!double_isfinite(x) || double_isnan(y) || double_is_zero(y)) { return DOUBLE_NAN; }
  let top = of_double(x);
  let bottom = of_double(y);
  if (is_smaller(top, bottom)) { return x; }
  let divisor = long_right(bottom.digits, 3u);
  var division = Division(vec2u(), long_right(top.digits, 3u));
  for (var left = top.exponent - bottom.exponent; left >= 0; left -= 16) {
    division = divided_further(division, divisor, u32(min(left, 16)));
  }
  let rest = long_sum(division.rest, select(vec2u(), divisor, division.rest.y >= SIGN));
  return as_double(normalised(rest, bottom.exponent + 3, top.flags));
}

// Whether fmod's result has the other sign than Python's.
fn is_past_zero(rest: vec2u, y: vec2u) -> bool { return both(!double_is_zero(rest), (rest.y ^ y.y) >= SIGN); }

fn double_remainder(x: vec2u, y: vec2u) -> vec2u {
  let rest = double_fmod(x, y);
  return select(double_copysign(rest, y), double_add(rest, y), is_past_zero(rest, y));
}

fn double_floor_divide(x: vec2u, y: vec2u) -> vec2u {
  let rest = select(double_fmod(x, y), vec2u(), double_is_zero(y));
  let near = double_subtract(double_divide(double_subtract(x, rest), y), select(vec2u(), DOUBLE_ONE, is_past_zero(rest, y)));
  let whole = double_floor(near);
  let more = select(vec2u(), DOUBLE_ONE, double_less(DOUBLE_HALF, double_subtract(near, whole)));
  return double_copysign(double_add(whole, more), x ^ y);
}

fn double_nextafter(x: vec2u, y: vec2u) -> vec2u {
  let is_outward = ranks_below(x, y) != double_signbit(x);
  let next = select(long_sum(x, select(~vec2u(), vec2u(1u, 0u), is_outward)), double_copysign(vec2u(1u, 0u), y), double_is_zero(x));
  return select(DOUBLE_NAN, select(next, y, double_equal(x, y)), are_ordered(x, y));
}

fn double_spacing(x: vec2u) -> vec2u {
  let next = long_sum(select(x, vec2u(), double_is_zero(x)), vec2u(1u, 0u));
  return select(DOUBLE_NAN, double_subtract(next, x), double_isfinite(x));
}

fn double_ldexp(x: vec2u, times: i32) -> vec2u { return as_double(doubled(of_double(x), clamp(times, -3000, 3000))); }

fn double_exponent(x: vec2u) -> i32 {
  return select(0, of_double(x).exponent + 1, both(double_isfinite(x), !double_is_zero(x)));
}

fn double_fraction(x: vec2u) -> vec2u { return double_ldexp(x, -double_exponent(x)); }
