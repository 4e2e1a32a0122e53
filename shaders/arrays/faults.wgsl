// Tells JavaScript what is wrong with the data.

@group(0) @binding(OUTPUT + 1u) var<storage, read_write> flags: array<atomic<u32>>;

fn flagged(is_wrong: bool, bit: u32) -> bool {
  if (is_wrong) { atomicOr(&flags[p.fused.flag], 1u << bit); }
  return is_wrong;
}
