// Compiles shaders once, and submits runs of them.
import { Usage } from "./flags.js";

/**
 * @typedef {import("./device.js").Gpu} Gpu
 * @typedef {import("./device.js").Failure} Failure
 * @typedef {object} Dispatch
 * @property {GPUComputePipeline} pipeline
 * @property {GPUBufferBinding[]} buffers bound from 1 up
 * @property {number[]} parameters the words of the uniform at binding 0
 * @property {number[]} grid
 */

// Each dispatch has one slot of the uniform buffer. A shader's uniform may not be larger.
const SLOT_BYTES = 2048;
const SLOTS = 256;

export class Kernel {
  /**
   * Starts compiling off the GPU's main thread, so that the page keeps drawing.
   * @param {Gpu} gpu
   * @param {string} code
   */
  constructor(gpu, code) {
    this.gpu = gpu;
    this.code = code;
    /** @type {GPUComputePipeline | null} */
    this.pipeline = null;
    this.settled = false;
    // The messages are read from the module, so the error itself is of no use.
    gpu.device.pushErrorScope("validation");
    this.module = gpu.device.createShaderModule({ code });
    gpu.device.popErrorScope().catch(() => {});
    /** @type {GPUComputePipelineDescriptor} */
    this.descriptor = { layout: "auto", compute: { module: this.module, entryPoint: "main" } };
    this.failure = this.compile();
  }

  /** @returns {Promise<Failure | null>} */
  async compile() {
    try {
      this.pipeline = await this.gpu.device.createComputePipelineAsync(this.descriptor);
      return null;
    } catch (error) {
      this.pipeline = null;
      const info = await this.module.getCompilationInfo().catch(() => ({ messages: [] }));
      const first = info.messages.find((message) => message.type === "error");
      if (!first) return await this.gpu.explain(error);
      return ["shader", JSON.stringify([this.code, first.message, first.lineNum, first.linePos])];
    } finally {
      this.settled = true;
    }
  }

  /** For a caller that cannot wait. Until `settled`, the pipeline may be an invalid one. */
  compileNow() {
    this.gpu.watch(() => {
      this.pipeline ??= this.gpu.device.createComputePipeline(this.descriptor);
    });
  }
}

export class Pipelines {
  /** @param {Gpu} gpu */
  constructor(gpu) {
    this.gpu = gpu;
    /** @type {Kernel[]} */
    this.defined = [];
    const usage = Usage.UNIFORM | Usage.COPY_DST;
    this.uniforms = gpu.device.createBuffer({ size: SLOT_BYTES * SLOTS, usage });
    this.words = new Uint32Array((SLOT_BYTES / 4) * SLOTS);
    /** @type {GPUComputePassTimestampWrites | undefined} set by stopwatch.js */
    this.timestampWrites = undefined;
  }

  /**
   * @param {string} code
   * @returns {number} its index in `defined`
   */
  define(code) {
    return this.defined.push(new Kernel(this.gpu, code)) - 1;
  }

  /** @param {Dispatch[]} dispatches */
  submit(dispatches) {
    for (let first = 0; first < dispatches.length; first += SLOTS) {
      this.submitBatch(dispatches.slice(first, first + SLOTS));
    }
  }

  /** @param {Dispatch[]} dispatches */
  submitBatch(dispatches) {
    const { uniforms, words } = this;
    const { device } = this.gpu;
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass({ timestampWrites: this.timestampWrites });
    let offset = 0;
    for (const { pipeline, buffers, parameters, grid } of dispatches) {
      words.set(parameters, offset / 4);
      const resources = [{ buffer: uniforms, offset, size: SLOT_BYTES }, ...buffers];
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
