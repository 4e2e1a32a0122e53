// Works out the marked elements term by term. A workgroup's threads share each sum.

@group(0) @binding(1) var<storage, read> a: array<vec2u>;
@group(0) @binding(2) var<storage, read> b: array<vec2u>;
@group(0) @binding(3) var<storage, read> marks: array<u32>;
@group(0) @binding(4) var<storage, read_write> c: array<vec2u>;

var<workgroup> partial: array<vec2u, 64>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = (p.first_group + group.x) * p.run;
  for (var index = first; index < min(first + p.run, p.count); index++) {
    if (marks[index] == 0u) { continue; }
    let at = place_of(index);
    var total = vec2u();
    for (var k = thread; k < p.depth; k += 64u) {
      let x = a[offset_in(p.a, vec3u(at.xy, k))];
      let y = b[offset_in(p.b, vec3u(at.xz, k))];
      let adds_nothing = both(either(double_is_zero(x), double_is_zero(y)), double_isfinite(x | y));
      if (!adds_nothing) { total = double_add(total, double_multiply(x, y)); }
    }
    for (var half = 32u; half != 0u; half /= 2u) {
      partial[thread] = total;
      workgroupBarrier();
      if (thread < half) { total = double_add(total, partial[thread + half]); }
      workgroupBarrier();
    }
    if (thread == 0u) { c[offset_in(p.c, at)] = total; }
  }
}
