// Calls the body of a `wgsl_kernel`. The host declares the bindings and `bridge_body`.

struct BridgeArgument {
  // A scalar's bits, or an array's size.
  word: u32,
  shape: array<vec4u, 2>,
}

struct BridgeParameters {
  width: u32, height: u32, depth: u32,
  // Whether the grid is one-dimensional, and spread over two.
  is_line: u32,
  arguments: array<BridgeArgument, 32>,
}

@group(0) @binding(0) var<uniform> bridge_parameters: BridgeParameters;

@compute @workgroup_size(BRIDGE_X, BRIDGE_Y, BRIDGE_Z)
fn main(
  @builtin(workgroup_id) bridge_group: vec3u,
  @builtin(num_workgroups) bridge_groups: vec3u,
  @builtin(local_invocation_id) local_id: vec3u,
) {
  let grid = vec3u(bridge_parameters.width, bridge_parameters.height, bridge_parameters.depth);
  let size = vec3u(BRIDGE_X, BRIDGE_Y, BRIDGE_Z);
  let spread = vec3u(bridge_group.x + bridge_group.y * bridge_groups.x, 0u, 0u);
  let group_id = select(bridge_group, spread, bridge_parameters.is_line != 0u);
  let id = group_id * size + local_id;
  if (any(group_id * size >= grid)) { return; }
  bridge_body(id, id.x + grid.x * (id.y + grid.y * id.z), local_id, group_id, grid);
}
