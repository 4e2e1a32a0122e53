// ONNX Runtime Web, as bridge/adapters/onnx.py uses it.
import { gpuFor } from "./device.js";
import { CARRIERS, itemBytes } from "./dtypes.js";
import { Usage } from "./flags.js";
import { heapBytes } from "./heap.js";
import { absolute, copyToHeap, Scope, sizeOf, viewOf } from "./library.js";

/**
 * @typedef {import("./library.js").Block} Block
 * @typedef {import("./stream.js").Stream} Stream
 * @typedef {any} Tensor
 * @typedef {any} Session
 */

/** @type {Promise<unknown>} */
let lastTurn = Promise.resolve();

/**
 * Overlapping calls hang or crash ORT, even those of different sessions.
 * @template T
 * @param {() => T | Promise<T>} work
 * @returns {Promise<T>}
 */
function inTurn(work) {
  const turn = lastTurn.then(work);
  lastTurn = turn.catch(() => {});
  return turn;
}

/**
 * ORT has no working way to be given a device, so it is handed ours when it asks for one.
 * @template T
 * @param {GPUDevice} device
 * @param {() => Promise<T>} work
 */
async function offering(device, work) {
  const { gpu } = navigator;
  const own = Object.getOwnPropertyDescriptor(gpu, "requestAdapter");
  const request = gpu.requestAdapter.bind(gpu);
  const restore = () => {
    if (own) Object.defineProperty(gpu, "requestAdapter", own);
    else Reflect.deleteProperty(gpu, "requestAdapter");
  };
  gpu.requestAdapter = async (options) => {
    const adapter = await request(options);
    return adapter && Object.assign(adapter, { requestDevice: async () => device });
  };
  try {
    return await work();
  } finally {
    restore();
  }
}

/** @param {string} url */
export async function load(url) {
  const module = await import(absolute(url));
  return module.InferenceSession ? module : Reflect.get(globalThis, "ort");
}

/** @param {string} url */
export async function download(url) {
  const response = await fetch(absolute(url));
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return new Uint8Array(await response.arrayBuffer());
}

/** @type {(address: number, bytes: number) => Uint8Array} */
export const offHeap = (address, bytes) => heapBytes(address, bytes).slice();

export class Ort {
  /** @param {any} ort */
  constructor(ort) {
    this.ort = ort;
    /** @type {GPUDevice | undefined} */
    this.shared = undefined;
    /** @type {Map<string, Session>} for each provider and dtype */
    this.matmuls = new Map();
  }

  /** @param {any} ort */
  static accepts(ort) {
    return typeof ort?.InferenceSession?.create === "function" && Boolean(ort.env);
  }

  /** The device that ORT already works on, if any. */
  async runningDevice() {
    const device = await this.ort.env.webgpu.device;
    return device && !(await Promise.race([device.lost, false])) ? device : undefined;
  }

  /**
   * The session is never released: some bundles destroy the device along with their last one.
   * @param {Uint8Array} model
   * @param {GPUDevice} device
   */
  async join(model, device) {
    const options = { executionProviders: ["webgpu"], preferredOutputLocation: "gpu-buffer" };
    const create = () => this.ort.InferenceSession.create(model, options);
    this.matmuls.set("webgpu float32", await inTurn(() => offering(device, create)));
    this.shared = await this.ort.env.webgpu.device;
  }

  device() {
    return this.shared;
  }

  /**
   * @param {Uint8Array} model
   * @param {string} options
   */
  create(model, options) {
    // A proxy worker takes the buffer away.
    const bytes = this.ort.env.wasm.proxy ? model.slice() : model;
    return inTurn(() => this.ort.InferenceSession.create(bytes, JSON.parse(options)));
  }

  /** @param {Session} session */
  release(session) {
    inTurn(() => session.release());
  }

  /** @param {Session} session */
  describe(session) {
    return JSON.stringify([session.inputMetadata, session.outputMetadata]);
  }

  scope() {
    return new Scope(inTurn);
  }

  /** @param {Tensor} tensor */
  inspect(tensor) {
    if (!(tensor instanceof this.ort.Tensor)) return JSON.stringify({ problem: "type" });
    if (tensor.location === "none") return JSON.stringify({ problem: "disposed" });
    const resident = tensor.location === "gpu-buffer" && tensor.size > 0;
    return JSON.stringify({ dtype: tensor.type, shape: tensor.dims, resident });
  }

  deviceOf() {
    return this.shared;
  }

  /** @param {Tensor} tensor */
  bufferOf(tensor) {
    return tensor.gpuBuffer;
  }

  /**
   * A tensor whose GPUBuffer is still to be filled. The buffer is new each time: ORT reads 16 bytes
   * at once, and remembers the size that it first saw for a buffer.
   * @param {string} spec
   */
  allocate(spec) {
    const [dataType, dims] = JSON.parse(spec);
    const gpu = gpuFor(/** @type {GPUDevice} */ (this.shared));
    const bytes = sizeOf(dims) * itemBytes(dataType);
    const usage = Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST;
    const buffer = gpu.device.createBuffer({ size: Math.ceil(bytes / 16) * 16, usage });
    const download = async () => {
      const target = new Uint8Array(bytes);
      await gpu.downloader.begin(buffer, 0, bytes)((offset, chunk) => target.set(chunk, offset));
      return new CARRIERS[/** @type {Block[1]} */ (dataType)](target.buffer, 0, sizeOf(dims));
    };
    const dispose = () => buffer.destroy();
    return this.ort.Tensor.fromGpuBuffer(buffer, { dataType, dims, download, dispose });
  }

  /**
   * A copy, since ORT reads its inputs some time after `run` has returned.
   * @param {string} block
   */
  fromHeap(block) {
    /** @type {Block} */
    const [address, dtype, shape] = JSON.parse(block);
    return new this.ort.Tensor(dtype, viewOf([address, dtype, shape]).slice(), shape);
  }

  /** @param {string} spec */
  fromStrings(spec) {
    return new this.ort.Tensor("string", ...JSON.parse(spec));
  }

  /** @param {Tensor} tensor */
  fetch(tensor) {
    return tensor.location.startsWith("cpu") ? undefined : tensor.getData().then(() => {});
  }

  /**
   * @param {Tensor} tensor
   * @param {number} address
   * @param {number} bytes
   */
  toHeap(tensor, address, bytes) {
    copyToHeap(tensor.data, address, bytes);
  }

  /** @param {Tensor} tensor */
  strings(tensor) {
    return JSON.stringify(tensor.data);
  }

  /**
   * @param {Scope} scope gets the outputs
   * @param {Stream | undefined} stream hears of the GPU's errors
   * @param {Session} session
   * @param {Record<string, Tensor>} feeds
   * @param {string[]} names
   * @returns {Promise<Tensor[]>}
   */
  run(scope, stream, session, feeds, names) {
    const work = async () => {
      const endWatch = stream?.gpu.beginWatch();
      try {
        const outputs = await session.run(feeds, [...new Set(names)]);
        for (const tensor of Object.values(outputs)) scope.own(tensor);
        return names.map((name) => outputs[name]);
      } finally {
        if (endWatch) stream?.report(endWatch());
      }
    };
    return scope.until(inTurn(work));
  }

  /**
   * @param {Scope} scope
   * @param {Stream | undefined} stream
   * @param {Tensor} a
   * @param {Tensor} b
   */
  async multiply(scope, stream, a, b) {
    const session = this.matmuls.get(`${stream ? "webgpu" : "wasm"} ${a.type}`);
    return (await this.run(scope, stream, session, { a, b }, ["c"]))[0];
  }
}
