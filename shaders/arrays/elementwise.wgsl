// A fused kernel that only stores. Each thread makes PER_THREAD elements, which fill a word if
// there are several.

struct Parameters { fused: Fused }

@group(0) @binding(0) var<uniform> p: Parameters;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let first = (p.fused.first_group * 256u + id.x) * PER_THREAD;
  if (first >= p.fused.count) { return; }
  let result = result_at(outer_offsets(0u, first));
  var word = result.word;
  for (var next = 1u; next < PER_THREAD && first + next < p.fused.count; next++) {
    word = insertBits(word, result_at(outer_offsets(0u, first + next)).word, next * BITS, BITS);
  }
  if (result.is_wanted) { put(result.at / PER_THREAD, word); }
}
