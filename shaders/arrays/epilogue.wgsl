// A fused kernel that takes over where a product would store. A sum's offset is its outer index.

const HAS_EPILOGUE = true;

fn result_for(at: u32, sum: f32) -> Result {
  totals[0] = bitcast<u32>(sum);
  return result_at(outer_offsets(0u, at));
}

fn finish(at: u32, sum: f32) {
  let result = result_for(at, sum);
  if (result.is_wanted) { put(result.at, result.word); }
}

// All four are computed before any is stored, so that their loads overlap.
fn finish_four(at: vec4u, sums: vec4f, exist: vec4<bool>) {
  if (!any(exist)) { return; }
  let x = result_for(at.x, sums.x);
  let y = result_for(at.y, sums.y);
  let z = result_for(at.z, sums.z);
  let w = result_for(at.w, sums.w);
  if (both(exist.x, x.is_wanted)) { put(x.at, x.word); }
  if (both(exist.y, y.is_wanted)) { put(y.at, y.word); }
  if (both(exist.z, z.is_wanted)) { put(z.at, z.word); }
  if (both(exist.w, w.is_wanted)) { put(w.at, w.word); }
}
