// Running totals along the middle axis of a C-ordered array. A thread takes one run of RUN elements.
//
// The host declares `Value` and `combined`. A first pass stores only each run's total. Once those
// have been scanned in turn, a second starts each run from the `carried` total before it.

struct Parameters { threads: u32, length: u32, inner: u32, offset: u32, stores_totals: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> source: array<Value>;
@group(0) @binding(2) var<storage, read> carried: array<Value>;
@group(0) @binding(3) var<storage, read_write> output: array<Value>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let thread = id.x + id.y * groups.x * 256u;
  if (thread >= p.threads) { return; }
  let runs = (p.length + RUN - 1u) / RUN;
  let first = thread / p.inner % runs * RUN;
  let start = (thread / p.inner / runs * p.length + first) * p.inner + thread % p.inner;
  let stores_each = p.stores_totals == 0u;
  var total = source[p.offset + start];
  if (stores_each && first != 0u) { total = combined(carried[thread - p.inner], total); }
  for (var next = 0u; next < min(RUN, p.length - first); next++) {
    if (next != 0u) { total = combined(total, source[p.offset + start + next * p.inner]); }
    if (stores_each) { output[start + next * p.inner] = total; }
  }
  if (!stores_each) { output[thread] = total; }
}
