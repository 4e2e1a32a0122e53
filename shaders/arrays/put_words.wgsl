// Stores whole words.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<u32>;

fn put(at: u32, word: u32) { output[at] = word; }
