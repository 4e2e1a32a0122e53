// Where an element lies in each of up to seven inputs and one output.
//
// The host declares `Value`, the bindings, and `value_at`, which computes the fused expression.
// Offsets count elements, and wrap if a stride is negative.

// Inputs 0 to 3, then inputs 4 to 6 and the output.
struct Offsets { near: vec4u, far: vec4u }

struct Axis { size: u32, strides: Offsets }

struct Parameters {
  count: u32, rank: u32,
  // Only reductions use these six.
  inner_count: u32, inner_rank: u32, lanes: u32, lanes_adjacent: u32, parts: u32, identity: u32,
  start: Offsets,
  scalars: array<vec4u, 6>,
  // Innermost first: the result's axes, then the reduced ones.
  axes: array<Axis, 36>,
}

@group(0) @binding(0) var<uniform> p: Parameters;

fn stepped(at: Offsets, steps: u32, axis: u32) -> Offsets {
  let strides = p.axes[axis].strides;
  return Offsets(at.near + steps * strides.near, at.far + steps * strides.far);
}

// `start`, moved to element `index` of the `rank` axes from `first`. The rank is at least 1.
fn advanced(start: Offsets, index: u32, first: u32, rank: u32) -> Offsets {
  var at = start;
  var rest = index;
  let last = first + rank - 1u;
  for (var axis = first; axis < last; axis++) {
    let next = rest / p.axes[axis].size;
    at = stepped(at, rest - next * p.axes[axis].size, axis);
    rest = next;
  }
  return stepped(at, rest, last);
}
