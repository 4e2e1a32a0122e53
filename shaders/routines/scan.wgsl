// Running totals along the middle axis of a C-ordered array. A thread takes one run of RUN items.
//
// The source is level 0. The totals of a level's runs are the items of the next, and all those
// levels lie one after another in `levels`. One pass for each fills them, and leaves them scanned
// within each run. A last pass then combines an element's total within its run with what precedes
// that run at each level, from the lowest level up.
//
// Thus a run starts from the very expression on which the one before it ended. So a 0 leaves a sum
// as it is, and a positive term cannot lower it, however the additions round.
//
// The host declares `Number`, and adds the shader that has `Total`, `total_of`, `number_of` and `combined`.

struct Parameters {
  first_group: u32, threads: u32, outer: u32, length: u32, inner: u32,
  // Where this level starts in its buffer, and where the next does.
  offset: u32, next_offset: u32,
  level: u32, is_last: u32, zero: u32,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> source: array<Number>;
@group(0) @binding(2) var<storage, read_write> levels: array<Total>;
@group(0) @binding(3) var<storage, read_write> output: array<Number>;

fn hidden_zero() -> u32 { return p.zero; }
fn runs_in(length: u32) -> u32 { return (length + RUN - 1u) / RUN; }

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let thread = p.first_group * 256u + id.x;
  if (thread >= p.threads) { return; }
  var length = runs_in(p.length);
  let row = thread / p.inner / length;
  let run = thread / p.inner % length;
  let column = thread % p.inner;
  let start = (row * p.length + run * RUN) * p.inner + column;
  let count = min(RUN, p.length - run * RUN);

  // Unrolled, the loops of float64 would take minutes to compile.
  let turns = select(RUN, count, IS_LONG);
  var totals: array<Total, RUN>;
  var total: Total;
  for (var next = 0u; next < turns; next++) {
    let at = p.offset + start + min(next, count - 1u) * p.inner;
    var item: Total;
    if (p.level == 0u) { item = total_of(source[at]); } else { item = levels[at]; }
    if (next == 0u) { total = item; } else { total = combined(total, item); }
    // The first run is in NumPy's own order, so it also overflows where NumPy's does.
    if ((p.level | run) == 0u) { total = total_of(number_of(total)); }
    if (p.level != 0u && next < count) { levels[at] = total; }
    totals[next] = total;
  }
  if (p.is_last == 0u) {
    levels[p.next_offset + thread] = total;
    return;
  }

  var offset = 0u;
  for (var place = run; place != 0u; place /= RUN) {
    if (place % RUN != 0u) {
      let before = levels[offset + (row * length + place - 1u) * p.inner + column];
      for (var next = 0u; next < turns; next++) { totals[next] = combined(before, totals[next]); }
    }
    offset += p.outer * length * p.inner;
    length = runs_in(length);
  }
  for (var next = 0u; next < RUN; next++) {
    if (next < count) { output[start + next * p.inner] = number_of(totals[next]); }
  }
}
