// Stores whole words.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<Stored>;

fn put(at: u32, word: Stored) { output[at] = word; }
fn put_before(word: u32) -> Stored { return output[word]; }
