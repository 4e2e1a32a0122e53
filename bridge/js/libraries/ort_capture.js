// ORT's graph capture: later runs replay the dispatches of the first, on the very same buffers.
import { replacing } from "./library.js";

/** @typedef {import("./ort_model.js").Tensors} Tensors */

/** @param {Tensors} feeds */
const layoutOf = (feeds) => JSON.stringify(Object.values(feeds).map(({ dims }) => dims));

export class Capture {
  /**
   * @param {GPUDevice} device
   * @param {(like: any) => any} allocate gives a tensor on the GPU
   */
  constructor(device, allocate) {
    this.device = device;
    this.allocate = allocate;
    /** @type {Tensors | null} what the recorded dispatches read */
    this.inputs = null;
  }

  /**
   * @param {any} session
   * @param {Tensors} feeds
   * @param {string[]} names
   * @returns {Promise<Tensors | null>} null if a replay would not give the right result
   */
  async run(session, feeds, names) {
    const fed = Object.entries(feeds);
    if (fed.some(([, tensor]) => tensor.size === 0)) return null;
    const recorded = Boolean(this.inputs);
    this.inputs ??= Object.fromEntries(fed.map(([name, x]) => [name, this.allocate(x)]));
    const { inputs } = this;
    if (layoutOf(feeds) !== layoutOf(inputs)) return null;
    for (const [name, tensor] of fed) this.copy(tensor, inputs[name]);
    // The first run settles which outputs there are.
    const run = () => session.run(inputs);
    /** @type {[Tensors, boolean]} */
    const [outputs, copies] = recorded ? [await run(), false] : await this.noticingCopies(run);
    try {
      if (copies || Object.values(outputs).some((tensor) => tensor.size === 0)) return null;
      const kept = names.map((x) => [x, this.copy(outputs[x], this.allocate(outputs[x]))]);
      return Object.fromEntries(kept);
    } finally {
      for (const tensor of Object.values(outputs)) tensor.dispose();
    }
  }

  /**
   * ORT does not record copies, such as a Reshape's result or the download of a shape. A replay
   * would silently keep their first values.
   * @param {() => Promise<Tensors>} run
   * @returns {Promise<[Tensors, boolean]>}
   */
  async noticingCopies(run) {
    let copies = false;
    const create = this.device.createCommandEncoder.bind(this.device);
    /** @param {GPUCommandEncoderDescriptor} [descriptor] */
    const createNoticing = (descriptor) => {
      const encoder = create(descriptor);
      const copy = encoder.copyBufferToBuffer;
      /** @param {unknown[]} values */
      const copyBufferToBuffer = (...values) => {
        copies = true;
        Reflect.apply(copy, encoder, values);
      };
      return Object.assign(encoder, { copyBufferToBuffer });
    };
    return [await replacing(this.device, "createCommandEncoder", createNoticing, run), copies];
  }

  /**
   * @param {any} source a tensor, on either side
   * @param {any} target one of the same type and shape, on the GPU
   */
  copy(source, target) {
    const { gpuBuffer } = target;
    if (source.location === "gpu-buffer") {
      const encoder = this.device.createCommandEncoder();
      const bytes = Math.min(source.gpuBuffer.size, gpuBuffer.size);
      encoder.copyBufferToBuffer(source.gpuBuffer, 0, gpuBuffer, 0, bytes);
      this.device.queue.submit([encoder.finish()]);
    } else {
      // WebGPU writes only whole words.
      const padded = new Uint8Array(gpuBuffer.size);
      padded.set(new Uint8Array(source.data.buffer));
      this.device.queue.writeBuffer(gpuBuffer, 0, padded);
    }
    return target;
  }

  forget() {
    for (const tensor of Object.values(this.inputs ?? {})) tensor.dispose();
    this.inputs = null;
  }
}
