// Reads one element at a time. With DIGITS, a cell holds four signed bytes, of which one is read.
// An index past the end belongs to a row or column whose sums are never stored.

fn decoded(cell: Cell, digit: u32) -> f32 {
  if (DIGITS) { return f32((bitcast<i32>(cell) << (8u * digit)) >> 24u); }
  return f32(cell);
}

fn a_at(index: u32) -> f32 { return decoded(a[min(index, arrayLength(&a) - 1u)], p.a_digit); }
fn b_at(index: u32) -> f32 { return decoded(b[min(index, arrayLength(&b) - 1u)], p.b_digit); }
