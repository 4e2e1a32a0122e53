// The roots of unity, each rounded once. The host declares `Number`, and `of_parts`, which takes float64.

struct Parameters { first_group: u32, threads: u32, is_inverse: u32, zero: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage, read_write> roots: array<Number>;

fn hidden_zero() -> u32 { return p.zero; }

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let index = p.first_group * 256u + id.x;
  if (index >= p.threads) { return; }
  let quarters = (4u * index + p.threads / 2u) / p.threads;
  let rest = quotient_of(of_integer(i32(4u * index - quarters * p.threads)), of_integer(i32(p.threads)));
  let angle = Angle(quarters, product_of(rest, HALF_PI));
  roots[index] = of_parts(as_double(sine_of(angle, 1u)), as_double(sine_of(angle, select(2u, 0u, p.is_inverse != 0u))));
}
