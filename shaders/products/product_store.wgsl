// Stores a product's sums as they are.

alias Fused = vec4u;
const HAS_EPILOGUE = false;

@group(0) @binding(3) var<storage, read_write> c: array<f32>;

fn finish(at: u32, sum: f32) {
  if (p.accumulate != 0u) { c[at] += sum; } else { c[at] = sum; }
}

// Only an epilogue is given four at once.
fn finish_four(at: vec4u, sums: vec4f, exist: vec4<bool>) {}
