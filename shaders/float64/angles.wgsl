// Trigonometry. Each function is worked out in 64 digits, and rounded once.

const HALF_PI = Extended(vec2u(0x2168c235u, 0xc90fdaa2u), 0, 0u);

// 1/2π, after two words of zeros.
const LONG_TURNS_PER_RADIAN = array(
  0u, 0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u,
  0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u, 0x3f877ac7u, 0x2c4a69cfu,
  0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu, 0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu,
  0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u, 0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu,
  0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau, 0x9afed7ecu, 0x47e35742u, 0x1580cc11u);

// Whole quarter turns, and up to half of one in radians.
struct Angle { quarters: u32, rest: Extended }

fn long_turn_bits(first: u32) -> vec2u {
  let at = first / 32u;
  let words = vec3u(LONG_TURNS_PER_RADIAN[at + 2u], LONG_TURNS_PER_RADIAN[at + 1u], LONG_TURNS_PER_RADIAN[at]);
  return (words.yz << vec2u(first)) | ((words.xy >> vec2u(1u)) >> vec2u(~first));
}

// Of |x|. Whole turns are dropped in integers, which leaves 128 digits of a turn.
fn angle_from(x: Extended) -> Angle {
  if (x.exponent < -1) { return Angle(0u, size_of(x)); }
  let first = u32(min(x.exponent, 1023) + 1);
  let middle = whole_product(x.digits, long_turn_bits(first + 64u));
  let low = long_sum(middle.xy, whole_product(x.digits, long_turn_bits(first + 128u)).zw);
  let carried = long_sum(middle.zw, vec2u(u32(unsigned_less(low, middle.xy)), 0u));
  let high = long_sum(carried, long_product(x.digits, long_turn_bits(first)));
  let flip = vec2u(0u - ((high.y >> 29u) & 1u));
  let flags = (flip.x & SIGN) | u32(explodes(x));
  let quarter = sum_of(normalised(long_left(high ^ flip, 2u), -1, flags), normalised(low ^ flip, -63, flags));
  return Angle((high.y + 0x20000000u) >> 30u, product_of(quarter, HALF_PI));
}

// Of the angle and this many more quarter turns.
fn sine_of(angle: Angle, more: u32) -> Extended {
  let quarters = angle.quarters + more;
  let is_cosine = (quarters & 1u) != 0u;
  let share = series(opposite(square_of(angle.rest)), select(3u, 2u, is_cosine), 2u, 9u);
  let size = with_share(chosen(angle.rest, ONE, is_cosine), share);
  return chosen(size, opposite(size), (quarters & 2u) != 0u);
}

fn double_sin(x: vec2u) -> vec2u { return as_double(sine_of(angle_from(of_double(x)), 0u)) ^ (x & FIRST_DIGIT); }
fn double_cos(x: vec2u) -> vec2u { return as_double(sine_of(angle_from(of_double(x)), 1u)); }

fn double_tan(x: vec2u) -> vec2u {
  let angle = angle_from(of_double(x));
  return as_double(quotient_of(sine_of(angle, 0u), sine_of(angle, 1u))) ^ (x & FIRST_DIGIT);
}

fn direction_of(y: Extended, x: Extended) -> vec2u {
  let is_steep = both(is_smaller(x, y), !vanishes(y));
  let long = size_of(chosen(x, y, is_steep));
  let short = size_of(chosen(y, x, is_steep));
  let slope = chosen(chosen(quotient_of(short, long), ONE, explodes(short)), ZERO, vanishes(short));
  // Past tan(π/8), it is measured from the diagonal.
  let is_far = !is_smaller(slope, Extended(vec2u(0u, 0xd413ccceu), -2, 0u));
  let rest = chosen(slope, quotient_of(difference_of(slope, ONE), sum_of(slope, ONE)), is_far);
  let small = with_share(rest, series(opposite(square_of(rest)), ODD_INVERSES + 1u, 1u, 22u));
  var eighths = select(i32(is_far), 2 - i32(is_far), is_steep);
  eighths = select(eighths, 4 - eighths, has_sign(x));
  let whole = product_of(of_integer(eighths), doubled(HALF_PI, -1));
  let size = size_of(sum_of(whole, chosen(small, opposite(small), is_steep != has_sign(x))));
  return as_double(signed_by(signed_by(size, size_of(x)), y));
}

// The other side of a right triangle whose longest is 1.
fn side_beside(x: Extended) -> Extended { return root_of(product_of(difference_of(ONE, x), sum_of(ONE, x))); }

fn double_arctan2(y: vec2u, x: vec2u) -> vec2u { return direction_of(of_double(y), of_double(x)); }
fn double_arctan(x: vec2u) -> vec2u { return direction_of(of_double(x), ONE); }
fn double_arcsin(x: vec2u) -> vec2u { return direction_of(of_double(x), side_beside(of_double(x))); }
fn double_arccos(x: vec2u) -> vec2u { return direction_of(side_beside(of_double(x)), of_double(x)); }

fn double_hypot(x: vec2u, y: vec2u) -> vec2u {
  let length = as_double(root_of(sum_of(square_of(of_double(x)), square_of(of_double(y)))));
  return select(length, DOUBLE_INFINITY, either(double_isinf(x), double_isinf(y)));
}
