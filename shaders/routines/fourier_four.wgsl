// A pass of radix 4. A thread makes four elements.

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let thread = p.first_group * 256u + id.x;
  if (thread >= p.threads) { return; }
  let quarter = p.length / 4u;
  let at = place_of(thread, quarter);
  let within = at.y % p.done;
  var x: array<Number, 4>;
  for (var term = 0u; term < 4u; term++) {
    x[term] = element(at, at.y + term * quarter);
    if (term * p.done > term) { x[term] = times(x[term], roots[term * within * (quarter / p.done)]); }
  }
  let evens = array(plus(x[0], x[2]), minus(x[0], x[2]));
  let odds = array(plus(x[1], x[3]), turned(minus(x[1], x[3]), roots[quarter]));
  let first = 4u * at.y - 3u * within;
  for (var half = 0u; half < 2u; half++) {
    put(at, first + half * p.done, plus(evens[half], odds[half]));
    put(at, first + (half + 2u) * p.done, minus(evens[half], odds[half]));
  }
}
