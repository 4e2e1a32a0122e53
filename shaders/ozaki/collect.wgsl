// Adds up the parts of each element's sums. Four words take a byte for each modulus, and a fifth |A|·|B|.

// [plane][matrix][part][row][col]
@group(0) @binding(1) var<storage, read> sums: array<f32>;
// [word][element]
@group(0) @binding(2) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let index = p.first_group * 256u + id.x;
  if (index >= p.count) { return; }
  let at = place_of(index);
  let size = even(p.rows) * even(p.cols);
  for (var own = 0u; own < p.planes; own++) {
    let first = (own * (p.count / p.cols / p.rows) + at.x) * p.parts * size + at.y * even(p.cols) + at.z;
    let plane = p.first_plane + own;
    let modulus = MODULI[plane % MAGNITUDES];
    var residue = 0u;
    var magnitude = 0.0;
    for (var part = 0u; part < p.parts; part++) {
      let sum = sums[first + part * size];
      residue = (residue + u32(i32(sum)) + (modulus.x << 17u)) % modulus.x;
      magnitude += sum;
    }
    let word = plane / 4u * p.count + index;
    let inserted = insertBits(words[word], residue * modulus.w % modulus.x, plane % 4u * 8u, 8u);
    words[word] = select(inserted, bitcast<u32>(magnitude), plane == MAGNITUDES);
  }
}
