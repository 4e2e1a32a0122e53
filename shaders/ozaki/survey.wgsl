// Finds each line's exponent, in a workgroup.

@group(0) @binding(1) var<storage, read> a: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> exponents: array<i32>;

var<workgroup> greatest: atomic<u32>;
var<workgroup> squares: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let line = p.first_group + group.x;
  let start = offset_in(p.a, vec3u(line / p.rows, line % p.rows, 0u));
  var own = -1100;
  for (var k = thread; k < p.depth; k += 64u) { own = max(own, of_double(a[start + k * p.a.z]).exponent); }
  atomicMax(&greatest, u32(own + 1100));
  workgroupBarrier();
  let top = i32(atomicLoad(&greatest)) - 1100;

  var sum = 0.0;
  for (var k = thread; k < p.depth; k += 64u) {
    let x = of_double(a[start + k * p.a.z]);
    let size = ldexp(f32(x.digits.y), max(x.exponent - top, -30) - 31);
    sum += size * size;
  }
  squares[thread] = sum;
  workgroupBarrier();
  if (thread != 0u) { return; }
  for (var other = 1u; other < 64u; other++) { sum += squares[other]; }
  exponents[line] = min(top + ((frexp(sum).exp + 1) >> 1u), NOT_FINITE);
}
