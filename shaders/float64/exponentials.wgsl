// exp, log, power and their kin. Each is worked out in 64 digits, and rounded once.

const LOG_OF_2 = Extended(vec2u(0xd1cf79acu, 0xb17217f7u), -1, 0u);
// Its first 40 digits, whose multiples are exact, and the rest.
const LOG_OF_2_HEAD = Extended(vec2u(0xd1000000u, 0xb17217f7u), -1, 0u);
const LOG_OF_2_TAIL = Extended(vec2u(0xe3b39804u, 0xcf79abc9u), -41, 0u);
const OVER_LOG_OF_2 = Extended(vec2u(0x5c17f0bcu, 0xb8aa3b29u), 0, 0u);
const OVER_LOG_OF_10 = Extended(vec2u(0x37287195u, 0xde5bd8a9u), -2, 0u);
const THIRD = Extended(vec2u(0xaaaaaaabu, 0xaaaaaaaau), -2, 0u);

// Beyond this, every power is out of range.
fn held(x: Extended) -> Extended { return Extended(x.digits, min(x.exponent, 11), x.flags); }

// For |x| < 4096.
fn nearest_to(x: Extended, factor: f32) -> i32 {
  return i32(round(f32(i32(as_integer(doubled(x, 12)).x)) * (factor / 4096.0)));
}

// (1 + excess) · 2ᵗʷᵒˢ
struct Power { excess: Extended, twos: i32 }

// For |x| up to about ln(2)/2.
fn small_power(x: Extended, twos: i32) -> Power { return Power(with_share(x, series(x, 2u, 1u, 14u)), twos); }

fn power_of_e(head: Extended, tail: Extended) -> Power {
  let twos = nearest_to(sum_of(head, tail), LOG2_E);
  let times = of_integer(twos);
  let exact = difference_of(head, product_of(times, LOG_OF_2_HEAD));
  return small_power(sum_of(exact, difference_of(tail, product_of(times, LOG_OF_2_TAIL))), twos);
}

fn value_of(x: Power) -> Extended { return doubled(sum_of(ONE, x.excess), x.twos); }
fn exp_of(x: Extended) -> Extended { return value_of(power_of_e(held(x), ZERO)); }

fn exp2_of(x: Extended) -> Extended {
  let twos = nearest_to(held(x), 1.0);
  return value_of(small_power(product_of(difference_of(held(x), of_integer(twos)), LOG_OF_2), twos));
}

fn expm1_of(x: Extended) -> Extended {
  let grown = power_of_e(held(x), ZERO);
  return chosen(chosen(difference_of(value_of(grown), ONE), grown.excess, grown.twos == 0), x, vanishes(x));
}

// A number is 2ᵗʷᵒˢ·(bottom + top)/(bottom − top), so that its logarithm is twos·ln(2) + 2·atanh(top/bottom).
struct Ratio { top: Extended, bottom: Extended, twos: Extended }

// Of x, which is 1 + excess.
fn ratio_of(x: Extended, excess: Extended) -> Ratio {
  let twos = x.exponent + i32(x.digits.y > 0xb504f333u);
  let near = doubled(size_of(x), -twos);
  return Ratio(chosen(difference_of(near, ONE), excess, twos == 0), sum_of(near, ONE), of_integer(twos));
}

// atanh(x)/x − 1
fn atanh_share(x: Extended) -> Extended { return series(square_of(x), ODD_INVERSES + 1u, 1u, 12u); }

fn logarithm_of(x: Extended, excess: Extended) -> Extended {
  let ratio = ratio_of(x, excess);
  let s = quotient_of(ratio.top, ratio.bottom);
  let value = chosen(sum_of(product_of(ratio.twos, LOG_OF_2), doubled(with_share(s, atanh_share(s)), 1)), excess, vanishes(excess));
  let limit = Extended(FIRST_DIGIT, FAR, select(0u, SIGN, vanishes(x)) | (x.flags & INVALID));
  return invalid_if(both(has_sign(x), !vanishes(x)), chosen(value, limit, either(vanishes(x), explodes(x))));
}

fn log_of(x: Extended) -> Extended { return logarithm_of(x, difference_of(x, ONE)); }
fn log1p_of(x: Extended) -> Extended { return logarithm_of(sum_of(ONE, x), x); }

// Its product with a float64 is exact.
fn first_digits(x: Extended) -> Extended { return Extended(vec2u(0u, x.digits.y & 0xff800000u), x.exponent, x.flags); }

// |x|ʸ. The logarithm needs more than 64 digits here, so it is a head and a tail.
fn raised(x: Extended, y: Extended) -> Extended {
  let ratio = ratio_of(x, difference_of(size_of(x), ONE));
  let s = quotient_of(ratio.top, ratio.bottom);
  let s_head = first_digits(s);
  let s_tail = quotient_of(difference_of(ratio.top, product_of(s_head, ratio.bottom)), ratio.bottom);
  let exact = sum_of(product_of(ratio.twos, LOG_OF_2_HEAD), doubled(s_head, 1));
  let small = sum_of(product_of(ratio.twos, LOG_OF_2_TAIL), doubled(sum_of(s_tail, product_of(s, atanh_share(s))), 1));
  let head = first_digits(exact);
  let large = product_of(y, head);
  let rest = product_of(y, sum_of(difference_of(exact, head), small));
  let is_limit = either(large.exponent > 10, either(vanishes(x), explodes(x)));
  let limit = Extended(FIRST_DIGIT, select(FAR, -FAR, has_sign(large)), (x.flags | y.flags) & INVALID);
  return chosen(value_of(power_of_e(large, rest)), limit, is_limit);
}

fn double_power(x: vec2u, y: vec2u) -> vec2u {
  let base = of_double(x);
  let is_whole = all(double_trunc(y) == y);
  let is_invalid = both(both(has_sign(base), !is_whole), !either(vanishes(base), explodes(base)));
  let is_unit = both(all(double_absolute(x) == DOUBLE_ONE), !double_isnan(y));
  let size = invalid_if(is_invalid, chosen(raised(base, of_double(y)), ONE, is_unit));
  let value = as_double(chosen(size, signed_by(size, base), both(is_whole, is_odd(y))));
  return select(value, DOUBLE_ONE, either(double_is_zero(y), all(x == DOUBLE_ONE)));
}

fn double_exp(x: vec2u) -> vec2u { return as_double(exp_of(of_double(x))); }
fn double_exp2(x: vec2u) -> vec2u { return as_double(exp2_of(of_double(x))); }
fn double_expm1(x: vec2u) -> vec2u { return as_double(expm1_of(of_double(x))); }
fn double_log(x: vec2u) -> vec2u { return as_double(log_of(of_double(x))); }
fn double_log2(x: vec2u) -> vec2u { return as_double(product_of(log_of(of_double(x)), OVER_LOG_OF_2)); }
fn double_log10(x: vec2u) -> vec2u { return as_double(product_of(log_of(of_double(x)), OVER_LOG_OF_10)); }
fn double_log1p(x: vec2u) -> vec2u { return as_double(log1p_of(of_double(x))); }

fn double_sinh(x: vec2u) -> vec2u {
  let gain = expm1_of(size_of(of_double(x)));
  return double_copysign(as_double(doubled(sum_of(gain, quotient_of(gain, sum_of(gain, ONE))), -1)), x);
}

fn double_cosh(x: vec2u) -> vec2u {
  let grown = exp_of(of_double(x));
  return as_double(doubled(sum_of(grown, quotient_of(ONE, grown)), -1));
}

fn double_tanh(x: vec2u) -> vec2u {
  let gain = expm1_of(doubled(size_of(of_double(x)), 1));
  return double_copysign(as_double(quotient_of(gain, sum_of(gain, TWO))), x);
}

fn double_arcsinh(x: vec2u) -> vec2u {
  let size = size_of(of_double(x));
  let square = square_of(size);
  let excess = sum_of(size, quotient_of(square, sum_of(ONE, root_of(sum_of(ONE, square)))));
  return select(x, double_copysign(as_double(log1p_of(excess)), x), double_isfinite(x));
}

fn double_arccosh(x: vec2u) -> vec2u {
  let above = difference_of(of_double(x), ONE);
  return as_double(invalid_if(has_sign(above), log1p_of(sum_of(above, root_of(product_of(above, sum_of(above, TWO)))))));
}

fn double_arctanh(x: vec2u) -> vec2u {
  let size = size_of(of_double(x));
  let value = doubled(log1p_of(quotient_of(doubled(size, 1), difference_of(ONE, size))), -1);
  return double_copysign(as_double(invalid_if(is_smaller(ONE, size), value)), x);
}

fn double_cbrt(x: vec2u) -> vec2u {
  let size = size_of(of_double(x));
  let thirds = i32(u32(size.exponent + 1200) / 3u) - 400;
  let root = doubled(exp_of(product_of(log_of(doubled(size, -3 * thirds)), THIRD)), thirds);
  return select(double_copysign(as_double(root), x), x, either(vanishes(size), explodes(size)));
}

// The lesser less the greater. Equal infinities are no distance apart.
fn lag_of(x: vec2u, y: vec2u) -> Extended {
  return chosen(opposite(size_of(difference_of(of_double(x), of_double(y)))), ZERO, double_equal(x, y));
}

fn double_logaddexp(x: vec2u, y: vec2u) -> vec2u {
  return as_double(sum_of(of_double(double_maximum(x, y)), log1p_of(exp_of(lag_of(x, y)))));
}

fn double_logaddexp2(x: vec2u, y: vec2u) -> vec2u {
  return as_double(sum_of(of_double(double_maximum(x, y)), product_of(log1p_of(exp2_of(lag_of(x, y))), OVER_LOG_OF_2)));
}
