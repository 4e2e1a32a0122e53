// int64, uint64 and float64, each as its low word and its high word.

fn long_of(x: i32) -> vec2u { return bitcast<vec2u>(vec2i(x, x >> 31u)); }
fn long_sum(x: vec2u, y: vec2u) -> vec2u { return x + y + vec2u(0u, u32(x.x + y.x < x.x)); }
fn long_negative(x: vec2u) -> vec2u { return long_sum(~x, vec2u(1u, 0u)); }
fn long_absolute(x: vec2u) -> vec2u { return select(x, long_negative(x), x.y >= SIGN); }
fn unsigned_less(x: vec2u, y: vec2u) -> bool { return select(x.y < y.y, x.x < y.x, x.y == y.y); }
fn signed_less(x: vec2u, y: vec2u) -> bool { return unsigned_less(x ^ vec2u(0u, SIGN), y ^ vec2u(0u, SIGN)); }

fn long_product(x: vec2u, y: vec2u) -> vec2u {
  return vec2u(x.x * y.x, upper_word_of_product(x.x, y.x) + x.x * y.y + x.y * y.x);
}

fn long_left(x: vec2u, by: u32) -> vec2u {
  if (by >= 32u) { return vec2u(0u, select(x.x << by, 0u, by >= 64u)); }
  return vec2u(x.x << by, (x.y << by) | ((x.x >> 1u) >> (31u - by)));
}

fn long_right(x: vec2u, by: u32) -> vec2u {
  if (by >= 32u) { return vec2u(select(x.y >> by, 0u, by >= 64u), 0u); }
  return vec2u((x.x >> by) | ((x.y << 1u) << (31u - by)), x.y >> by);
}

struct Division { quotient: vec2u, rest: vec2u }

// As in NumPy, both are 0 for a divisor of 0.
fn unsigned_division(x: vec2u, y: vec2u) -> Division {
  if (all(y == vec2u())) { return Division(); }
  if ((x.y | y.y) == 0u) { return Division(vec2u(x.x / y.x, 0u), vec2u(x.x % y.x, 0u)); }
  var result = Division(vec2u(), x);
  for (var bit = 63u; bit < 64u; bit--) {
    if (unsigned_less(long_right(result.rest, bit), y)) { continue; }
    result.rest = long_sum(result.rest, long_negative(long_left(y, bit)));
    result.quotient |= long_left(vec2u(1u, 0u), bit);
  }
  return result;
}

// It rounds down.
fn signed_division(x: vec2u, y: vec2u) -> Division {
  var result = unsigned_division(long_absolute(x), long_absolute(y));
  if ((x.y ^ y.y) >= SIGN) {
    let is_exact = all(result.rest == vec2u());
    result.quotient = select(~result.quotient, long_negative(result.quotient), is_exact);
    result.rest = select(long_sum(long_absolute(y), long_negative(result.rest)), vec2u(), is_exact);
  }
  return Division(result.quotient, select(result.rest, long_negative(result.rest), y.y >= SIGN));
}

// digits · 2ᵉˣᵖᵒⁿᵉⁿᵗ. Every conversion passes through this, and so rounds once.
struct Exact { is_negative: bool, digits: vec2u, exponent: i32, is_nan: bool }

fn exact_unsigned(x: vec2u) -> Exact { return Exact(false, x, 0, false); }
fn exact_signed(x: vec2u) -> Exact { return Exact(x.y >= SIGN, long_absolute(x), 0, false); }

// For a format with these numbers of fraction bits and exponent bits.
fn exact_float(bits: vec2u, fraction: u32, width: u32) -> Exact {
  let top = long_right(bits, fraction).x;
  let field = top & ((1u << width) - 1u);
  let tail = long_right(long_left(bits, 64u - fraction), 64u - fraction);
  let digits = tail | long_left(vec2u(min(field, 1u), 0u), fraction);
  let is_special = field == (1u << width) - 1u;
  let exponent = i32(max(field, 1u)) - i32((1u << (width - 1u)) - 1u + fraction);
  return Exact(top > field, digits, select(exponent, 9999, is_special), both(is_special, any(tail != vec2u())));
}

fn rounded_right(x: vec2u, by: u32) -> vec2u {
  let halves = long_right(x, by - 1u);
  let rounds_up = (halves.x & 1u) & ((halves.x >> 1u) | u32(any(long_left(halves, by - 1u) != x)));
  return long_sum(long_right(halves, 1u), vec2u(rounds_up, 0u));
}

fn as_float(x: Exact, fraction: u32, width: u32) -> vec2u {
  let zeros = countLeadingZeros(x.digits);
  let lead = 63 - i32(select(zeros.y, 32u + zeros.x, x.digits.y == 0u));
  let top_field = (1u << width) - 1u;
  let field = lead + x.exponent + i32(top_field / 2u);
  let shift = lead - i32(fraction) + max(1 - field, 0);
  let digits = select(long_left(x.digits, u32(-shift)), rounded_right(x.digits, u32(shift)), shift > 0);
  var bits = long_sum(long_left(vec2u(u32(max(field, 1) - 1), 0u), fraction), digits);
  if (field >= i32(top_field)) { bits = long_left(vec2u(2u * top_field + u32(x.is_nan), 0u), fraction - 1u); }
  if (lead < 0) { bits = vec2u(); }
  return bits | long_left(vec2u(u32(x.is_negative), 0u), fraction + width);
}

fn as_integer(x: Exact) -> vec2u {
  let size = select(long_right(x.digits, u32(-x.exponent)), long_left(x.digits, u32(x.exponent)), x.exponent > 0);
  return select(size, long_negative(size), x.is_negative);
}
