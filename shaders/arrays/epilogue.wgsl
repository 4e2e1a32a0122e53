// A fused kernel that takes over where a product would store. A sum's offset is its outer index.

const HAS_EPILOGUE = true;

fn finish(at: u32, sum: f32) {
  totals[0] = bitcast<u32>(sum);
  let result = result_at(outer_offsets(0u, at));
  if (result.is_wanted) { put(result.at, result.word); }
}
