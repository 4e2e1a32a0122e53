// 128-bit integers as a vec4u, least significant word first.

fn wide_add(x: vec4u, y: vec4u) -> vec4u {
  var sum = x + y;
  var carry = 0u;
  for (var word = 0; word < 4; word++) {
    let overflowed = sum[word] < x[word];
    sum[word] += carry;
    carry = u32(overflowed) | u32(sum[word] < carry);
  }
  return sum;
}

fn wide_negate(x: vec4u) -> vec4u { return wide_add(~x, vec4u(1u, 0u, 0u, 0u)); }

fn word_or_zero(x: vec4u, word: i32) -> u32 {
  return select(0u, x[clamp(word, 0, 3)], word >= 0 && word < 4);
}

// Left by `bits`, or right if that is negative.
fn wide_shift(x: vec4u, bits: i32) -> vec4u {
  let within = u32(bits & 31);
  var shifted = vec4u();
  for (var word = 0; word < 4; word++) {
    let source = word - (bits >> 5u);
    let below = (word_or_zero(x, source - 1) >> 1u) >> (31u - within);
    shifted[word] = (word_or_zero(x, source) << within) | below;
  }
  return shifted;
}

// The position of the highest set bit, or -1.
fn wide_top_bit(x: vec4u) -> i32 {
  var top = -1;
  for (var word = 0; word < 4; word++) {
    if (x[word] != 0u) { top = 32 * word + i32(firstLeadingBit(x[word])); }
  }
  return top;
}
