// c − a·b, with the bits of the two operations in turn. It is nearly all of an elimination's work, so
// numbers of moderate size take a shorter way, on which nothing can be subnormal or special.

// The 53 digits in pieces of 14, whose products can be summed with no carry.
fn pieces_of(x: vec2u) -> vec4u {
  return vec4u(x.x, x.x >> 14u, (x.x >> 28u) | (x.y << 4u), ((x.y >> 10u) & 0x3ffu) | 0x400u) & vec4u(0x3fffu);
}

// Drops 10 or 11 digits, to the nearest. The first digit adds 1 to the exponent's field in `head`.
fn rounded_into(head: u32, digits: vec2u, dropped: u32) -> vec2u {
  let nudge = (1u << (dropped - 1u)) - 1u + ((digits.x >> dropped) & 1u);
  return long_right(long_sum(digits, vec2u(nudge, 0u)), dropped & 31u) + vec2u(0u, head);
}

fn moderate_product(a: vec2u, b: vec2u) -> vec2u {
  let x = pieces_of(a);
  let y = pieces_of(b);
  let first = x.x * y.x;
  let second = dot(x.xy, y.yx) + (first >> 14u);
  let third = dot(x.xyz, y.zyx) + (second >> 14u);
  let fourth = dot(x, y.wzyx) + (third >> 14u);
  let fifth = dot(x.yzw, y.wzy) + (fourth >> 14u);
  let top = dot(x.zw, y.wz) + (fifth >> 14u);
  let low = (fourth & 0x3fffu) | ((fifth & 0x3fffu) << 14u) | (top << 28u) | min((first | second | third) & 0x3fffu, 1u);
  let high = (top >> 4u) + ((x.w * y.w) << 10u);
  let head = (a.y & 0xfff00000u) + (b.y & 0xfff00000u) + (((high >> 31u) - 1024u) << 20u);
  return rounded_into(head, vec2u(low, high), 10u + (high >> 31u));
}

// With the first digit at bit 61.
fn digits_of(x: vec2u) -> vec2u { return (long_left(x, 9u) & vec2u(~0u, 0x1fffffffu)) | vec2u(0u, 0x20000000u); }

fn moderate_sum(x: vec2u, y: vec2u) -> vec2u {
  let swaps = unsigned_less(x & ~FIRST_DIGIT, y & ~FIRST_DIGIT);
  let large = select(x, y, swaps);
  let small = select(y, x, swaps);
  let part = cut_short(digits_of(small), ((large.y >> 20u) - (small.y >> 20u)) & 0x7ffu);
  let digits = long_sum(digits_of(large), select(part, long_negative(part), (x.y ^ y.y) >= SIGN));
  let zeros = long_zeros(digits);
  let head = (large.y & 0xfff00000u) + ((1u - zeros) << 20u);
  return select(rounded_into(head, long_left(digits, (zeros - 1u) & 63u), 10u), vec2u(), zeros == 64u);
}

fn less_product(c: vec2u, a: vec2u, b: vec2u) -> vec2u {
  let fields = (vec3u(a.y, b.y, c.y) >> vec3u(20u)) & vec3u(0x7ffu);
  if (any(fields - vec3u(1023u - 400u) > vec3u(800u))) { return minus(c, times(a, b)); }
  return moderate_sum(c, moderate_product(a, b) ^ FIRST_DIGIT);
}
