// What every fused kernel shares: where an element lies in each of up to seven inputs and an output.
//
// A kernel has stages. Those from 1 up reduce, the last one first, and stage 0 stores. Each counts
// through the same outer indices, and for each of those through inner indices of its own.
//
// The host declares the inputs, `result_at`, and for a kernel that reduces `term_at` and `combined`.
// Values pass between them as words. What is `Stored`, and a `Total`, is one word, two or four.
// Offsets count elements, and wrap if a stride is negative.

// Inputs 0 to 3, then inputs 4 to 6 and the output.
struct Offsets { near: vec4u, far: vec4u }

struct Axis { size: u32, strides: Offsets }

struct Stage {
  // Its outer axes and then its inner ones, each innermost first. Neither rank is 0.
  first_axis: u32, outer_rank: u32, inner_rank: u32, inner_count: u32,
  identity: vec4u,
  start: Offsets,
}

struct Fused {
  first_group: u32, count: u32, flag: u32, zero: u32,
  // See rows.wgsl.
  lanes: u32, lanes_adjacent: u32, parts: u32,
  scalars: array<vec4u, 6>,
  stages: array<Stage, 5>,
  axes: array<Axis, 128>,
}

struct Result { word: Stored, at: u32, is_wanted: bool }

// What each stage has come to. A product's sum takes the place of stage 0.
var<private> totals: array<Total, 5>;

fn hidden_zero() -> u32 { return p.fused.zero; }

fn moved(at: Offsets, steps: u32, strides: Offsets) -> Offsets {
  return Offsets(at.near + steps * strides.near, at.far + steps * strides.far);
}

fn stepped(at: Offsets, steps: u32, axis: u32) -> Offsets {
  return moved(at, steps, p.fused.axes[axis].strides);
}

// `start`, moved to element `index` of the `rank` axes from `first`.
fn advanced(start: Offsets, index: u32, first: u32, rank: u32) -> Offsets {
  var at = start;
  var rest = index;
  let last = first + rank - 1u;
  for (var axis = first; axis < last; axis++) {
    let next = rest / p.fused.axes[axis].size;
    at = stepped(at, rest - next * p.fused.axes[axis].size, axis);
    rest = next;
  }
  return stepped(at, rest, last);
}

fn outer_offsets(number: u32, index: u32) -> Offsets {
  let own = p.fused.stages[number];
  return advanced(own.start, index, own.first_axis, own.outer_rank);
}

fn inner_offsets(number: u32, start: Offsets, index: u32) -> Offsets {
  let own = p.fused.stages[number];
  return advanced(start, index, own.first_axis + own.outer_rank, own.inner_rank);
}
