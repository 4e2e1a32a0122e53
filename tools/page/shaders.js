// Collects the package's shaders, so that the tests can put them to another compiler too.

/** @returns {Set<string>} grows by each that this browser's own compiler accepts */
export function collectShaders() {
  const accepted = new Set();
  /** @type {WeakMap<GPUShaderModule, string>} */
  const sources = new WeakMap();
  const prototype = globalThis.GPUDevice?.prototype ?? {};
  const { createShaderModule, createComputePipelineAsync } = prototype;
  prototype.createShaderModule = function (descriptor) {
    const module = createShaderModule.call(this, descriptor);
    sources.set(module, descriptor.code);
    return module;
  };
  prototype.createComputePipelineAsync = async function (descriptor) {
    const pipeline = await createComputePipelineAsync.call(this, descriptor);
    const source = sources.get(descriptor.compute.module) ?? "";
    // Libraries' shaders come this way too, but ours all have one of these uniforms.
    if (/var<uniform> (p|bridge_parameters): /.test(source)) accepted.add(source);
    return pipeline;
  };
  return accepted;
}
