// One pass of a stable merge sort of each row. An entry is a key and the position that it came from.
//
// Sorted runs are merged in pairs. A thread finds by bisection where its `share` of the output
// starts in both runs, and merges from there. The host declares `Key`, which is one word or two.

struct Parameters { first_group: u32, threads: u32, length: u32, run: u32, share: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> keys: array<Key>;
@group(0) @binding(2) var<storage, read> origins: array<u32>;
@group(0) @binding(3) var<storage, read_write> merged_keys: array<Key>;
@group(0) @binding(4) var<storage, read_write> merged_origins: array<u32>;

fn in_order(first: u32, second: u32) -> bool {
  let x = vec2u(keys[first]);
  let y = vec2u(keys[second]);
  return select(x.y < y.y, x.x <= y.x, x.y == y.y);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let thread = p.first_group * 256u + id.x;
  if (thread >= p.threads) { return; }
  let shares = (p.length + p.share - 1u) / p.share;
  let row = thread / shares * p.length;
  let first = thread % shares * p.share;
  let done = first & (2u * p.run - 1u);
  let left = row + first - done;
  let right = min(left + p.run, row + p.length);
  let end = min(right + p.run, row + p.length);

  // How many of the entries before this share come from the left run.
  var low = done - min(done, end - right);
  var high = min(done, right - left);
  while (low < high) {
    let middle = (low + high) / 2u;
    if (in_order(left + middle, right + done - middle - 1u)) { low = middle + 1u; } else { high = middle; }
  }

  var next = vec2u(left + low, right + done - low);
  for (var at = row + first; at < min(row + first + p.share, end); at++) {
    let takes_left = next.x < right && (next.y >= end || in_order(next.x, next.y));
    let taken = select(next.y, next.x, takes_left);
    merged_keys[at] = keys[taken];
    if (p.run == 1u) { merged_origins[at] = taken - row; } else { merged_origins[at] = origins[taken]; }
    next += vec2u(u32(takes_left), u32(!takes_left));
  }
}
