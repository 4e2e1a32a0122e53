// Stores a fused expression into BITS-bit elements that share their words with other data.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<atomic<u32>>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = id.x + id.y * groups.x * 256u;
  if (index >= p.count) { return; }
  let at = advanced(p.start, index, 0u, p.rank);
  let word = at.far.w / (32u / BITS);
  let shift = at.far.w * BITS % 32u;
  atomicAnd(&output[word], insertBits(0xffffffffu, 0u, shift, BITS));
  atomicOr(&output[word], insertBits(0u, stored(value_at(at)), shift, BITS));
}
