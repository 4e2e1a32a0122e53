// Philox 4×32 with ten rounds (Salmon, Moraes, Dror and Shaw, 2011), and what is drawn from it.

fn philox(element: u32, draw: vec2u, seed: vec2u) -> vec2u {
  var state = vec4u(element, 0u, draw);
  var key = seed;
  for (var turn = 0u; turn < 10u; turn++) {
    state = vec4u(
      upper_word_of_product(0xcd9e8d57u, state.z) ^ state.y ^ key.x, 0xcd9e8d57u * state.z,
      upper_word_of_product(0xd2511f53u, state.x) ^ state.w ^ key.y, 0xd2511f53u * state.x);
    key += vec2u(0x9e3779b9u, 0xbb67ae85u);
  }
  return state.xy;
}

fn below_one(word: u32) -> f32 { return f32(word >> 8u) * 0x1p-24f; }

// By Box and Muller's method.
fn normal_of(words: vec2u) -> f32 {
  let radius = sqrt(max(-2.0 * logarithm((f32(words.x) + 0.5) * 0x1p-32f), 0.0));
  return radius * cos(6.283185307179586 * (below_one(words.y) - 0.5));
}

// A span of 0 stands for 2³². No value is likelier than another by more than a part in 2³².
fn integer_below(words: vec2u, span: u32) -> u32 {
  let low = words.y * span;
  let carry = u32(low + upper_word_of_product(words.x, span) < low);
  return select(upper_word_of_product(words.y, span) + carry, words.y, span == 0u);
}
