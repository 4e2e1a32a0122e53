// Adds up the words that are put in one place, and the one that is there.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<atomic<u32>>;

fn put(at: u32, word: u32) { atomicAdd(&output[at], word); }
