// A fused kernel that reduces each row in STAGES stages, and then stores one element or a row.
//
// `lanes` threads share a row. They are neighbours if the row is adjacent in memory; otherwise
// neighbouring threads take neighbouring rows. A row that is cut into `parts` has a result for each.

struct Parameters { fused: Fused }

@group(0) @binding(0) var<uniform> p: Parameters;

var<workgroup> partial: array<Total, 256>;

// A thread's row and its place in it. `pitch` is the distance to the thread of the next lane.
struct Share { thread: u32, row: u32, part: u32, lane: u32, pitch: u32 }

fn own_terms(number: u32, share: Share) -> Total {
  let own = p.fused.stages[number];
  let start = outer_offsets(number, share.row);
  let stride = p.fused.lanes * p.fused.parts;
  var total = total_in(own.identity);
  var inner = share.part * p.fused.lanes + share.lane;
  // Wider totals take longer to compute than to load.
  if (TOTAL_WORDS == 1u && own.inner_rank == 1u) {
    let axis = own.first_axis + own.outer_rank;
    let step = stepped(Offsets(), stride, axis);
    var at = stepped(start, inner, axis);
    // Four loads are under way at once.
    for (; inner + 3u * stride < own.inner_count; inner += 4u * stride) {
      let near = combined(number, term_at(number, at), term_at(number, moved(at, 1u, step)));
      let far = combined(number, term_at(number, moved(at, 2u, step)), term_at(number, moved(at, 3u, step)));
      total = combined(number, total, combined(number, near, far));
      at = moved(at, 4u, step);
    }
  }
  for (; inner < own.inner_count; inner += stride) {
    total = combined(number, total, term_at(number, inner_offsets(number, start, inner)));
  }
  return total;
}

fn reduce(number: u32, share: Share) {
  var total = Total();
  if (share.row < p.fused.count) { total = own_terms(number, share); }
  if (number < STAGES) { workgroupBarrier(); }
  partial[share.thread] = total;
  for (var half = p.fused.lanes / 2u; half != 0u; half /= 2u) {
    workgroupBarrier();
    if (share.lane < half) {
      total = combined(number, total, partial[share.thread + half * share.pitch]);
      partial[share.thread] = total;
    }
  }
  workgroupBarrier();
  totals[number] = partial[share.thread - share.lane * share.pitch];
}

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let block = p.fused.first_group + group.x;
  let lanes = p.fused.lanes;
  let rows = 256u / lanes;
  let adjacent = p.fused.lanes_adjacent != 0u;
  let row = block / p.fused.parts * rows + select(thread % rows, thread / lanes, adjacent);
  let own_lane = select(thread / rows, thread % lanes, adjacent);
  let share = Share(thread, row, block % p.fused.parts, own_lane, select(rows, 1u, adjacent));

  if (STAGES >= 4u) { reduce(4u, share); }
  if (STAGES >= 3u) { reduce(3u, share); }
  if (STAGES >= 2u) { reduce(2u, share); }
  reduce(1u, share);

  if (row >= p.fused.count) { return; }
  let start = outer_offsets(0u, row);
  for (var inner = own_lane; inner < p.fused.stages[0].inner_count; inner += lanes) {
    let result = result_at(inner_offsets(0u, start, inner));
    if (result.is_wanted) { put(result.at + share.part, result.word); }
  }
}
