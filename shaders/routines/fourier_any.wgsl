// A pass of any radix. A thread makes one element.

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let thread = p.first_group * 256u + id.x;
  if (thread >= p.threads) { return; }
  let at = place_of(thread, p.length);
  let joined = p.done * p.radix;
  let first = at.y / joined * p.done + at.y % p.done;
  let step = at.y % joined * (p.length / joined);
  var total = element(at, first);
  var root = 0u;
  for (var term = 1u; term < p.radix; term++) {
    root = min(root + step, root + step - p.length);
    total = plus(total, times(element(at, first + term * (p.length / p.radix)), roots[root]));
  }
  put(at, at.y, total);
}
