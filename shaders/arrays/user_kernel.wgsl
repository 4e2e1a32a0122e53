// Calls the body of a `wgsl_kernel`. The host declares the bindings and `bridge_body`.

struct BridgeArgument {
  // A scalar's bits, or an array's size.
  word: u32,
  shape: array<vec4u, 2>,
}

struct BridgeParameters {
  first_group: u32, width: u32, height: u32, depth: u32,
  arguments: array<BridgeArgument, 32>,
}

@group(0) @binding(0) var<uniform> bridge_parameters: BridgeParameters;

@compute @workgroup_size(BRIDGE_X, BRIDGE_Y, BRIDGE_Z)
fn main(
  @builtin(workgroup_id) bridge_group: vec3u,
  @builtin(local_invocation_id) local_id: vec3u,
) {
  let grid = vec3u(bridge_parameters.width, bridge_parameters.height, bridge_parameters.depth);
  let size = vec3u(BRIDGE_X, BRIDGE_Y, BRIDGE_Z);
  let across = (grid - 1u) / size + 1u;
  let number = bridge_parameters.first_group + bridge_group.x;
  let group_id = vec3u(number % across.x, number / across.x % across.y, number / across.x / across.y);
  let id = group_id * size + local_id;
  bridge_body(id, id.x + grid.x * (id.y + grid.y * id.z), local_id, group_id, grid);
}
