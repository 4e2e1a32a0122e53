// Stores a fused expression. Each thread makes one whole word of the output, of BITS-bit elements.

@group(0) @binding(OUTPUT) var<storage, read_write> output: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  const PER_WORD = 32u / BITS;
  let first = (id.x + id.y * groups.x * 256u) * PER_WORD;
  if (first >= p.count) { return; }
  let at = advanced(p.start, first, 0u, p.rank);
  var word = insertBits(0u, stored(value_at(at)), 0u, BITS);
  for (var next = 1u; next < PER_WORD && first + next < p.count; next++) {
    let value = value_at(advanced(p.start, first + next, 0u, p.rank));
    word = insertBits(word, stored(value), next * BITS, BITS);
  }
  output[at.far.w / PER_WORD] = word;
}
