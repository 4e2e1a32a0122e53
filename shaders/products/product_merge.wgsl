// Adds up the parts of a split product, in a fixed order. A is [matrix][depth][rows][cols].

@compute @workgroup_size(256)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let size = p.rows * p.cols;
  let index = (p.first_group + group.x) * 256u + thread;
  if (index >= arrayLength(&a) / p.depth) { return; }
  let place = place_of(index / size);
  var sum = 0.0;
  for (var part = 0u; part < p.depth; part++) { sum += a[place.a + part * size + index % size]; }
  store(place.c, index % size / p.cols, index % p.cols, sum);
}
