// Compiles shaders once, and submits runs of them.
import { Usage } from "./flags.js";
import { filled } from "./programs.js";

/**
 * @typedef {import("./device.js").Gpu} Gpu
 * @typedef {import("./device.js").Failure} Failure
 * @typedef {import("./programs.js").Run} Run
 * @typedef {{buffer: GPUBuffer, size: number}} Binding
 * @typedef {{bindings: Binding[], group: GPUBindGroup}} Bound
 * @typedef {object} Dispatch
 * @property {import("./programs.js").Launched} step
 * @property {GPUComputePipeline} pipeline
 * @property {Binding[]} bindings from 1 up
 * @property {number} flag
 */

// One submit has this many dispatches at most, so that the GPU starts while the rest are encoded.
export const MAX_DISPATCHES = 128;
// A shader's uniform may not be larger.
const UNIFORM_BYTES = 8192;
// The pool hands out buffers in a fixed order, so a loop comes back to the same ones. One program
// may serve each of a model's layers.
const KEPT_BIND_GROUPS = 64;
const COMPUTE_STAGE = 4;

export class Shader {
  /**
   * Starts compiling off the GPU's main thread, so that the page keeps drawing.
   * @param {Gpu} gpu
   * @param {string} code
   * @param {GPUBindGroupLayout} layout
   */
  constructor(gpu, code, layout) {
    this.gpu = gpu;
    this.layout = layout;
    this.code = code;
    /** @type {GPUComputePipeline | null} */
    this.pipeline = null;
    this.settled = false;
    // The messages are read from the module, so the error itself is of no use.
    gpu.device.pushErrorScope("validation");
    this.module = gpu.device.createShaderModule({ code });
    gpu.device.popErrorScope().catch(() => {});
    /** @type {GPUComputePipelineDescriptor} */
    this.descriptor = {
      layout: gpu.device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: this.module, entryPoint: "main" },
    };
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
    /** @type {Shader[]} */
    this.defined = [];
    const usage = Usage.UNIFORM | Usage.COPY_DST;
    this.uniforms = gpu.device.createBuffer({ size: UNIFORM_BYTES * MAX_DISPATCHES, usage });
    this.words = new Uint32Array(this.uniforms.size / 4);
    this.offset = new Uint32Array(1);
    /** @type {GPUComputePassTimestampWrites | undefined} set by stopwatch.js */
    this.timestampWrites = undefined;
  }

  /**
   * @param {string} code
   * @param {number} reads how many storage buffers it reads, and then writes
   * @param {number} writes
   * @returns {number} its index in `defined`
   */
  define(code, reads, writes) {
    const buffers = [
      { type: "uniform", hasDynamicOffset: true, minBindingSize: UNIFORM_BYTES },
      ...Array(reads).fill({ type: "read-only-storage" }),
      ...Array(writes).fill({ type: "storage" }),
    ];
    const entries = buffers.map((buffer, binding) => ({
      binding,
      visibility: COMPUTE_STAGE,
      buffer,
    }));
    const layout = this.gpu.device.createBindGroupLayout({ entries });
    return this.defined.push(new Shader(this.gpu, code, layout)) - 1;
  }

  /**
   * @param {Run} run
   * @param {Binding[]} bindings
   */
  bindGroup(run, bindings) {
    run.bound ??= [];
    for (const { bindings: known, group } of run.bound) {
      let i = known.length;
      while (i-- && known[i].buffer === bindings[i].buffer && known[i].size === bindings[i].size);
      if (i < 0) return group;
    }
    const resources = [{ buffer: this.uniforms, size: UNIFORM_BYTES }, ...bindings].map(
      ({ buffer, size }) => ({ buffer, size }),
    );
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const group = this.gpu.device.createBindGroup({
      layout: this.defined[run.shader].layout,
      entries,
    });
    run.bound = [
      { bindings: resources.slice(1), group },
      ...run.bound.slice(0, KEPT_BIND_GROUPS - 1),
    ];
    return group;
  }

  /**
   * The caller submits the encoder before anything else is encoded.
   * @param {GPUCommandEncoder} encoder
   * @param {Dispatch[]} dispatches
   */
  encode(encoder, dispatches) {
    const pass = encoder.beginComputePass({ timestampWrites: this.timestampWrites });
    let start = 0;
    for (const { step, pipeline, bindings, flag } of dispatches) {
      const { run, launch } = step;
      run.fixed ??= Uint32Array.from(run.parameters, (x) => (typeof x === "number" ? x : 0));
      run.open ??= [...run.parameters.keys()].filter((i) => Array.isArray(run.parameters[i]));
      this.words.set(run.fixed, start);
      for (const place of run.open)
        this.words[start + place] = filled(launch, run.parameters[place]);
      this.words[start] = step.first;
      for (const [place, word] of run.scalars) this.words[start + place] = launch.words[word];
      if (run.faults.length) this.words[start + run.flag_place] = flag;
      pass.setPipeline(pipeline);
      this.offset[0] = 4 * start;
      pass.setBindGroup(0, this.bindGroup(run, bindings), this.offset, 0, 1);
      pass.dispatchWorkgroups(step.count);
      start += Math.ceil(run.parameters.length / 64) * 64;
    }
    pass.end();
    this.gpu.device.queue.writeBuffer(this.uniforms, 0, this.words, 0, start);
  }
}
