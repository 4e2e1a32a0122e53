// Reads one element at a time. An index past the end belongs to a row or column whose sums are never stored.

fn a_at(index: u32) -> f32 { return a[min(index, arrayLength(&a) - 1u)]; }
fn b_at(index: u32) -> f32 { return b[min(index, arrayLength(&b) - 1u)]; }
