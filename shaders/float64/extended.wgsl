// Floats with 64 digits, in integers, so that no compiler can change a result. All of float64, and
// every conversion to or from 64 bits, passes through these.
//
// A result is cut short, and its last digit is set if that lost anything. So rounding it to a shorter
// format gives what rounding the exact value would. Zero and infinity are merely far out of range.

// digits · 2ᵉˣᵖᵒⁿᵉⁿᵗ⁻⁶³, where the first digit is always set. The flags are SIGN and INVALID.
struct Extended { digits: vec2u, exponent: i32, flags: u32 }

const INVALID = 1u;
const FAR = 0x20000000;
const FIRST_DIGIT = vec2u(0u, SIGN);
const ZERO = Extended(FIRST_DIGIT, -FAR, 0u);
const ONE = Extended(FIRST_DIGIT, 0, 0u);
const TWO = Extended(FIRST_DIGIT, 1, 0u);

fn vanishes(x: Extended) -> bool { return x.exponent < -FAR / 2; }
fn explodes(x: Extended) -> bool { return x.exponent > FAR / 2; }
fn has_sign(x: Extended) -> bool { return x.flags >= SIGN; }
fn opposite(x: Extended) -> Extended { return Extended(x.digits, x.exponent, x.flags ^ SIGN); }
fn size_of(x: Extended) -> Extended { return Extended(x.digits, x.exponent, x.flags & INVALID); }
fn doubled(x: Extended, times: i32) -> Extended { return Extended(x.digits, x.exponent + times, x.flags); }

// With the sign of `other` multiplied in. It is NaN if that is.
fn signed_by(x: Extended, other: Extended) -> Extended {
  return Extended(x.digits, x.exponent, joint_flags(x, other, false));
}

fn invalid_if(is_invalid: bool, x: Extended) -> Extended {
  return Extended(x.digits, x.exponent, x.flags | u32(is_invalid));
}

fn joint_flags(x: Extended, y: Extended, is_invalid: bool) -> u32 {
  return (x.flags ^ (y.flags & SIGN)) | (y.flags & INVALID) | u32(is_invalid);
}

fn chosen(otherwise: Extended, x: Extended, condition: bool) -> Extended {
  return Extended(
    select(otherwise.digits, x.digits, condition), select(otherwise.exponent, x.exponent, condition),
    select(otherwise.flags, x.flags, condition));
}

fn is_smaller(x: Extended, y: Extended) -> bool {
  return select(x.exponent < y.exponent, unsigned_less(x.digits, y.digits), x.exponent == y.exponent);
}

// Of any digits.
fn normalised(digits: vec2u, exponent: i32, flags: u32) -> Extended {
  let zeros = long_zeros(digits);
  return Extended(long_left(digits, zeros & 63u) | FIRST_DIGIT, select(exponent - i32(zeros), -FAR, zeros == 64u), flags);
}

// Shifted right, with the last digit set if that loses any.
fn cut_short(digits: vec2u, count: u32) -> vec2u {
  let by = min(count, 63u);
  let kept = select(digits, vec2u(digits.y, 0u), by >= 32u);
  let lost = select(0u, digits.x, by >= 32u) | ((kept.x << 1u) << ~by);
  return long_right(kept, by & 31u) | vec2u(min(lost, 1u), 0u);
}

fn of_unsigned(x: vec2u) -> Extended { return normalised(x, 63, 0u); }
fn of_signed(x: vec2u) -> Extended { return normalised(long_absolute(x), 63, x.y & SIGN); }
fn of_integer(x: i32) -> Extended { return of_signed(long_of(x)); }

// It rounds toward 0, and wraps.
fn as_integer(x: Extended) -> vec2u {
  let size = select(long_right(x.digits, u32(63 - x.exponent)), long_left(x.digits, u32(x.exponent - 63)), x.exponent > 63);
  return select(size, long_negative(size), has_sign(x));
}

// From a format with these numbers of fraction bits and exponent bits.
fn of_float(bits: vec2u, fraction: u32, width: u32) -> Extended {
  let sign = long_left(bits, 63u - fraction - width).y & SIGN;
  let top_field = (1u << width) - 1u;
  let field = long_right(bits, fraction).x & top_field;
  let tail = long_left(bits, 63u - fraction) & ~FIRST_DIGIT;
  var x = Extended(tail | FIRST_DIGIT, i32(field - top_field / 2u), sign);
  if (field - 1u >= top_field - 1u) {
    let special = Extended(FIRST_DIGIT, FAR, sign | min(tail.x | tail.y, INVALID));
    x = chosen(special, normalised(tail, x.exponent + 1, sign), field == 0u);
  }
  return x;
}

// To the nearest, with ties to even.
fn as_float(x: Extended, fraction: u32, width: u32) -> vec2u {
  let top_field = (1u << width) - 1u;
  // The first digit, and any carry from rounding, run on into this.
  var field = u32(x.exponent + i32(top_field / 2u) - 1);
  var digits = x.digits;
  if (either(field >= top_field - 1u, (x.flags & INVALID) != 0u)) {
    let is_subnormal = both(i32(field) < 0, (x.flags & INVALID) == 0u);
    digits = select(vec2u(0u, (x.flags & INVALID) << 30u), cut_short(digits, 0u - field), is_subnormal);
    field = select(top_field, 0u, is_subnormal);
  }
  let kept = long_right(digits, 63u - fraction);
  let rest = long_left(digits, fraction + 1u);
  let rounds_up = (rest.y | min(rest.x, 1u) | (kept.x & 1u)) > SIGN;
  let head = long_left(vec2u(field | ((x.flags >> 31u) << width), 0u), fraction);
  return long_sum(kept + head, vec2u(u32(rounds_up), 0u));
}

fn of_double(bits: vec2u) -> Extended { return of_float(bits, 52u, 11u); }
fn as_double(x: Extended) -> vec2u { return as_float(x, 52u, 11u); }

fn sum_of(x: Extended, y: Extended) -> Extended {
  let swaps = is_smaller(x, y);
  let large = chosen(x, y, swaps);
  let small = chosen(y, x, swaps);
  let part = cut_short(select(small.digits, vec2u(), vanishes(small)), u32(large.exponent - small.exponent) + 1u);
  let cancels = (x.flags ^ y.flags) >= SIGN;
  let digits = long_sum(cut_short(large.digits, 1u), select(part, long_negative(part), cancels));
  let sign = select(large.flags, x.flags & y.flags, either(all(digits == vec2u()), vanishes(large))) & SIGN;
  return normalised(digits, large.exponent + 1, sign | ((x.flags | y.flags) & INVALID) | u32(both(cancels, explodes(small))));
}

fn difference_of(x: Extended, y: Extended) -> Extended { return sum_of(x, opposite(y)); }

// Whether one is 0 and the other infinite.
fn are_at_odds(x: i32, y: i32) -> bool { return min(max(x, y), -min(x, y)) > FAR / 2; }

fn product_of(x: Extended, y: Extended) -> Extended {
  let whole = whole_product(x.digits, y.digits);
  let is_short = u32(whole.w < SIGN);
  let digits = long_left(whole.zw, is_short) | vec2u(min(whole.x | whole.y, 1u), 0u);
  let exponent = clamp(x.exponent + y.exponent + 1 - i32(is_short), -FAR, FAR);
  return Extended(digits, exponent, joint_flags(x, y, are_at_odds(x.exponent, y.exponent)));
}

fn square_of(x: Extended) -> Extended { return product_of(x, x); }

// Up to 16 more digits of a long division, by a divisor of 61 digits. The device's own division only
// guesses them. The rest stays exact, and comes out smaller than the divisor, with either sign.
fn divided_further(so_far: Division, divisor: vec2u, count: u32) -> Division {
  let guess = i32(round(f32(i32(so_far.rest.y)) * f32(1u << count) / f32(divisor.y)));
  return Division(
    long_sum(long_left(so_far.quotient, count), long_of(guess)),
    long_difference(long_left(so_far.rest, count), long_product(divisor, long_of(guess))));
}

// The digits below the exact value, which `rest` says is above, at or below these.
fn cut_below(digits: vec2u, rest: vec2u) -> vec2u {
  return long_difference(digits, vec2u(rest.y >> 31u, 0u)) | vec2u(min(rest.x | rest.y, 1u), 0u);
}

// It takes 61 digits of each.
fn quotient_of(x: Extended, y: Extended) -> Extended {
  let divisor = long_right(y.digits, 3u);
  var division = Division(vec2u(), long_right(x.digits, 3u));
  for (var turn = 0u; turn < 4u; turn++) { division = divided_further(division, divisor, 16u - turn / 2u); }
  let exponent = clamp(x.exponent - y.exponent + 1, -FAR, FAR);
  let flags = joint_flags(x, y, are_at_odds(x.exponent, -y.exponent));
  return normalised(cut_below(division.quotient, division.rest), exponent, flags);
}

// Of the first `count` digits after the point, of the root of digits · 2ᵒᵈᵈ⁻⁶³.
fn rest_of_root(digits: vec2u, odd: u32, root: vec2u, count: u32) -> vec2u {
  let shift = 2u * count + odd;
  let square = select(long_left(digits, shift - 63u), long_right(digits, 63u - shift), shift < 63u);
  return long_difference(square, long_product(root, root));
}

// To 59 digits, by Newton's steps from the device's own root.
fn root_of(x: Extended) -> Extended {
  let odd = u32(x.exponent & 1);
  let rough = sqrt(f32(x.digits.y) * f32(8192u << odd));
  var root = vec2u(u32(rough), 0u);
  for (var count = 22u; count < 58u; count += 18u) {
    let rest = i32(long_right(rest_of_root(x.digits, odd, root, count), count - 22u).x);
    root = long_sum(long_left(root, 18u), long_of(i32(round(f32(rest) * 131072.0 / rough))));
  }
  let digits = long_left(cut_below(root, rest_of_root(x.digits, odd, root, 58u)), 4u);
  let exponent = select((x.exponent >> 1u) + 1, x.exponent, either(vanishes(x), explodes(x)));
  return normalised(digits, exponent, x.flags | u32(both(has_sign(x), !vanishes(x))));
}
