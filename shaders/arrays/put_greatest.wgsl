// Keeps the greatest of the words that are put in one place.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<atomic<u32>>;

fn put(at: u32, word: u32) { atomicMax(&output[at], word); }
