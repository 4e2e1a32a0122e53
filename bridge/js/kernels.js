// Compiles shaders once, and submits runs of them.
import { Usage } from "./flags.js";

/**
 * @typedef {object} Dispatch
 * @property {GPUComputePipeline} pipeline
 * @property {GPUBuffer[]} buffers bound from 1 up
 * @property {number[]} parameters the words of the uniform at binding 0
 * @property {number[]} grid
 */

// Each dispatch has one slot of the uniform buffer. A shader's uniform may not be larger.
const SLOT_BYTES = 2048;
const SLOTS = 256;

export class Kernels {
  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    /** @type {Map<string, string>} */
    this.sources = new Map();
    /** @type {Map<string, Promise<GPUComputePipeline>>} */
    this.compiling = new Map();
    /** @type {Map<string, GPUComputePipeline>} */
    this.compiled = new Map();
    const usage = Usage.UNIFORM | Usage.COPY_DST;
    this.uniforms = device.createBuffer({ size: SLOT_BYTES * SLOTS, usage });
    this.words = new Uint32Array((SLOT_BYTES / 4) * SLOTS);
  }

  /**
   * @param {string} name
   * @param {string} source
   */
  define(name, source) {
    this.sources.set(name, source);
  }

  /**
   * @param {string} name
   * @returns {GPUComputePipelineDescriptor}
   */
  describe(name) {
    const module = this.device.createShaderModule({ code: this.sources.get(name) ?? "" });
    return { label: name, layout: "auto", compute: { module, entryPoint: "main" } };
  }

  /**
   * Compiles off the GPU's main thread, so that the page keeps drawing.
   * @param {string} name
   */
  async compile(name) {
    const known = this.compiled.get(name);
    if (known) return known;
    const pending =
      this.compiling.get(name) ?? this.device.createComputePipelineAsync(this.describe(name));
    this.compiling.set(name, pending);
    try {
      const pipeline = await pending;
      this.compiled.set(name, pipeline);
      return pipeline;
    } finally {
      this.compiling.delete(name);
    }
  }

  /** @param {Dispatch[]} dispatches */
  submit(dispatches) {
    for (let first = 0; first < dispatches.length; first += SLOTS) {
      this.submitBatch(dispatches.slice(first, first + SLOTS));
    }
  }

  /** @param {Dispatch[]} dispatches */
  submitBatch(dispatches) {
    const { device, uniforms, words } = this;
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    let offset = 0;
    for (const { pipeline, buffers, parameters, grid } of dispatches) {
      words.set(parameters, offset / 4);
      const resources = [
        { buffer: uniforms, offset, size: SLOT_BYTES },
        ...buffers.map((buffer) => ({ buffer })),
      ];
      const entries = resources.map((resource, binding) => ({ binding, resource }));
      const layout = pipeline.getBindGroupLayout(0);
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
      pass.dispatchWorkgroups(grid[0], grid[1], grid[2]);
      offset += Math.max(1, Math.ceil(parameters.length / 64)) * 256;
    }
    pass.end();
    device.queue.writeBuffer(uniforms, 0, words, 0, offset / 4);
    device.queue.submit([encoder.finish()]);
  }
}
