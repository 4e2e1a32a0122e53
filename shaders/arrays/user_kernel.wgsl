// Calls the body of a `wgsl_kernel`. The host declares the bindings and `bridge_body`.

struct BridgeParameters {
  // The grid, and in `w` whether a one-dimensional grid is spread over two.
  grid: vec4u,
  // For each argument: a scalar's bits or an array's size, then the first eight axes' sizes.
  arguments: array<array<vec4u, 3>, 32>,
}

@group(0) @binding(0) var<uniform> bridge_parameters: BridgeParameters;

@compute @workgroup_size(BRIDGE_X, BRIDGE_Y, BRIDGE_Z)
fn main(
  @builtin(workgroup_id) bridge_group: vec3u,
  @builtin(num_workgroups) bridge_groups: vec3u,
  @builtin(local_invocation_id) local_id: vec3u,
) {
  let grid = bridge_parameters.grid;
  let size = vec3u(BRIDGE_X, BRIDGE_Y, BRIDGE_Z);
  let spread = vec3u(bridge_group.x + bridge_group.y * bridge_groups.x, 0u, 0u);
  let group_id = select(bridge_group, spread, grid.w != 0u);
  let id = group_id * size + local_id;
  if (any(group_id * size >= grid.xyz)) { return; }
  bridge_body(id, id.x + grid.x * (id.y + grid.y * id.z), local_id, group_id, grid.xyz);
}
