// int64 and uint64, each as its low word and its high word.

fn long_of(x: i32) -> vec2u { return bitcast<vec2u>(vec2i(x, x >> 31u)); }
fn long_sum(x: vec2u, y: vec2u) -> vec2u { return x + y + vec2u(0u, u32(x.x + y.x < x.x)); }
fn long_difference(x: vec2u, y: vec2u) -> vec2u { return x - y - vec2u(0u, u32(x.x < y.x)); }
fn long_negative(x: vec2u) -> vec2u { return long_difference(vec2u(), x); }
fn long_absolute(x: vec2u) -> vec2u { return select(x, long_negative(x), x.y >= SIGN); }
fn unsigned_less(x: vec2u, y: vec2u) -> bool { return select(x.y < y.y, x.x < y.x, x.y == y.y); }
fn signed_less(x: vec2u, y: vec2u) -> bool { return unsigned_less(x ^ vec2u(0u, SIGN), y ^ vec2u(0u, SIGN)); }

fn long_product(x: vec2u, y: vec2u) -> vec2u {
  return word_product(x.x, y.x, 0u) + vec2u(0u, x.x * y.y + x.y * y.x);
}

// All 128 bits of it.
fn whole_product(x: vec2u, y: vec2u) -> vec4u {
  let low = word_product(x.x, y.x, 0u);
  let middle = word_product(x.x, y.y, low.y);
  let other = word_product(x.y, y.x, middle.x);
  return vec4u(low.x, other.x, long_sum(word_product(x.y, y.y, middle.y), vec2u(other.y, 0u)));
}

// WGSL takes a shift modulo 32.
fn long_left(x: vec2u, by: u32) -> vec2u {
  let near = vec2u(x.x << by, (x.y << by) | ((x.x >> 1u) >> ~by));
  return select(select(near, vec2u(0u, near.x), by >= 32u), vec2u(), by >= 64u);
}

fn long_right(x: vec2u, by: u32) -> vec2u {
  let near = vec2u((x.x >> by) | ((x.y << 1u) << ~by), x.y >> by);
  return select(select(near, vec2u(near.y, 0u), by >= 32u), vec2u(), by >= 64u);
}

fn signed_right(x: vec2u, by: u32) -> vec2u {
  let flip = vec2u(0u - (x.y >> 31u));
  return long_right(x ^ flip, by) ^ flip;
}

fn shift_of(count: vec2u) -> u32 { return select(count.x, 64u, count.y != 0u); }

fn long_zeros(x: vec2u) -> u32 {
  return countLeadingZeros(select(x.y, x.x, x.y == 0u)) + select(0u, 32u, x.y == 0u);
}

fn long_power(x: vec2u, y: vec2u) -> vec2u {
  var result = vec2u(1u, 0u);
  var base = x;
  for (var rest = y; any(rest != vec2u()); rest = long_right(rest, 1u)) {
    if ((rest.x & 1u) != 0u) { result = long_product(result, base); }
    base = long_product(base, base);
  }
  return result;
}

struct Division { quotient: vec2u, rest: vec2u }

// As in NumPy, both are 0 for a divisor of 0.
fn unsigned_division(x: vec2u, y: vec2u) -> Division {
  if (all(y == vec2u())) { return Division(); }
  if ((x.y | y.y) == 0u) { return Division(vec2u(x.x / y.x, 0u), vec2u(x.x % y.x, 0u)); }
  var result = Division(vec2u(), x);
  for (var bit = 63u; bit < 64u; bit--) {
    if (unsigned_less(long_right(result.rest, bit), y)) { continue; }
    result.rest = long_difference(result.rest, long_left(y, bit));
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
    result.rest = select(long_difference(long_absolute(y), result.rest), vec2u(), is_exact);
  }
  return Division(result.quotient, select(result.rest, long_negative(result.rest), y.y >= SIGN));
}

fn long_truncated_remainder(x: vec2u, y: vec2u) -> vec2u {
  let rest = unsigned_division(long_absolute(x), long_absolute(y)).rest;
  return select(rest, long_negative(rest), x.y >= SIGN);
}
