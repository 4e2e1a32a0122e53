// Reduces a fused expression with `combine`, to `parts` partial results for each output.
//
// `lanes` threads share an output. They are neighbours if the reduced axis is the one that is
// adjacent in memory; otherwise neighbouring threads take neighbouring outputs.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<Value>;

var<workgroup> partial: array<Value, 256>;

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let block = group.x + group.y * groups.x;
  let part = block % p.parts;
  let outputs = 256u / p.lanes;
  let adjacent = p.lanes_adjacent != 0u;
  let own_lane = select(thread / outputs, thread % p.lanes, adjacent);
  let index = block / p.parts * outputs + select(thread % outputs, thread / p.lanes, adjacent);

  var total = bitcast<Value>(p.identity);
  if (index < p.count) {
    let start = advanced(p.start, index, 0u, p.rank);
    for (var inner = part * p.lanes + own_lane; inner < p.inner_count; inner += p.lanes * p.parts) {
      total = combine(total, value_at(advanced(start, inner, p.rank, p.inner_rank)));
    }
  }
  partial[thread] = total;
  for (var half = p.lanes / 2u; half != 0u; half /= 2u) {
    workgroupBarrier();
    if (own_lane < half) {
      total = combine(total, partial[thread + half * select(outputs, 1u, adjacent)]);
      partial[thread] = total;
    }
  }
  if (own_lane == 0u && index < p.count) { output[index * p.parts + part] = total; }
}
