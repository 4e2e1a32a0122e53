// What the passes of a Fourier transform share. It runs along the middle axis of three, in Stockham's way:
// each pass joins `radix` transforms of `done` elements, and leaves them in order in another buffer.
//
// The host declares `Number`, which is complex, and its functions.

struct Parameters {
  first_group: u32, threads: u32, length: u32, inner: u32, radix: u32, done: u32, zero: u32,
  // The source's strides, and its offset.
  source: vec4u,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read> source: array<Number>;
// The `length` roots of unity, in the direction of the transform.
@group(0) @binding(2) var<storage, read> roots: array<Number>;
@group(0) @binding(3) var<storage, read_write> output: array<Number>;

fn hidden_zero() -> u32 { return p.zero; }

// Where there are `count` threads for each line.
fn place_of(thread: u32, count: u32) -> vec3u {
  return vec3u(thread / p.inner / count, thread / p.inner % count, thread % p.inner);
}

fn element(at: vec3u, index: u32) -> Number { return source[dot(vec4u(at.x, index, at.z, 1u), p.source)]; }
fn put(at: vec3u, index: u32, value: Number) { output[(at.x * p.length + index) * p.inner + at.z] = value; }
