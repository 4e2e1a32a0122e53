// Finds the least non-zero element of |A|·|B|. Positive floats order as their bits do, so the
// greatest complement marks it. Where an element is zero, so is every term of the product.

struct Parameters { first_group: u32, count: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> scales: array<u32>;
@group(0) @binding(2) var<storage, read_write> survey: array<atomic<u32>, 4>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let index = p.first_group * 256u + id.x;
  if (index >= p.count || scales[index] == 0u) { return; }
  if (atomicLoad(&survey[2]) < ~scales[index]) { atomicMax(&survey[2], ~scales[index]); }
}
