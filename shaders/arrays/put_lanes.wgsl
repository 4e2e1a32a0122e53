// Stores BITS-bit elements, which share their words with others.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<atomic<u32>>;

fn put(at: u32, word: u32) {
  let shift = at * BITS % 32u;
  atomicAnd(&output[at / (32u / BITS)], insertBits(0xffffffffu, 0u, shift, BITS));
  atomicOr(&output[at / (32u / BITS)], insertBits(0u, word, shift, BITS));
}

fn put_before(word: u32) -> u32 { return atomicLoad(&output[word]); }
