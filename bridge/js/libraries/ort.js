// ONNX Runtime Web, as bridge/adapters/onnx.py uses it.
import { gpuFor } from "../gpu/device.js";
import { Usage } from "../gpu/flags.js";
import { CARRIERS, itemBytes } from "../sharing/dtypes.js";
import { heapBytes } from "../sharing/heap.js";
import { absolute, copyToHeap, replacing, Scope, sizeOf, viewOf } from "./library.js";
import { Capture } from "./ort_capture.js";
import { Model } from "./ort_model.js";

/**
 * @typedef {import("./library.js").Block} Block
 * @typedef {import("../gpu/stream.js").Stream} Stream
 * @typedef {any} Tensor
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
function offering(device, work) {
  const { gpu } = navigator;
  const request = gpu.requestAdapter.bind(gpu);
  /** @param {GPURequestAdapterOptions} [options] */
  const requestOurs = async (options) => {
    const adapter = await request(options);
    return adapter && Object.assign(adapter, { requestDevice: async () => device });
  };
  return replacing(gpu, "requestAdapter", requestOurs, work);
}

/** @param {string} url */
export async function load(url) {
  const module = await import(absolute(url));
  return module.InferenceSession ? module : Reflect.get(globalThis, "ort");
}

/**
 * @param {string} url
 * @param {string} [beside] the URL that it is relative to, if not the page's
 */
export async function download(url, beside) {
  const response = await fetch(beside ? new URL(url, absolute(beside)) : absolute(url));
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
    /** @type {Map<string, Model>} for each provider and dtype */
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
    const create = () => new Model(this.ort, model, options).open();
    this.matmuls.set("webgpu float32", await inTurn(() => offering(device, create)));
    this.shared = await this.ort.env.webgpu.device;
  }

  device() {
    return this.shared;
  }

  /**
   * @param {Uint8Array} bytes
   * @param {string} settings ORT's `SessionOptions`
   * @param {string} initializers see `Model`
   * @param {Record<string, Uint8Array>} files the external data
   */
  create(bytes, settings, initializers = "[]", files = {}) {
    const options = JSON.parse(settings);
    const mounted = Object.entries(files).map(([path, data]) => ({ path, data }));
    options.externalData = [...(options.externalData || []), ...mounted];
    const allocate = (/** @type {Tensor} */ x) => this.allocate(JSON.stringify([x.type, x.dims]));
    const capture =
      options.enableGraphCapture && this.shared ? new Capture(this.shared, allocate) : null;
    return inTurn(() =>
      new Model(this.ort, bytes, options, JSON.parse(initializers), capture).open(),
    );
  }

  /**
   * The default bundle refuses any session's new GPU inputs while the last to run is a captured one.
   * Use this only in turn.
   */
  leaveCapture() {
    const a = new this.ort.Tensor("float32", [0], [1, 1, 1]);
    return this.matmuls.get("wasm float32")?.run({ a, b: a }, ["c"]);
  }

  /** @param {Model} model */
  release(model) {
    inTurn(() => {
      model.recipe = null;
      return model.close();
    });
  }

  /** @param {Model} model */
  describe({ session }) {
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
      const finish = gpu.downloader.begin([{ buffer, start: 0, address: 0, length: bytes }], false);
      await finish((offset, chunk) => {
        target.set(chunk, offset);
        return true;
      });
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
   * @param {Model} model
   * @param {Record<string, Tensor>} feeds
   * @param {string[]} names
   * @returns {Promise<Tensor[]>}
   */
  run(scope, stream, model, feeds, names) {
    /** @param {Promise<[code: string, message: string] | null>} verdict */
    const heed = async (verdict) => {
      if (!model.likelyToFail) return stream?.report(verdict);
      const failure = await verdict;
      if (failure) throw new Error(failure[1]);
    };
    const work = async () => {
      const endWatch = stream?.gpu.beginWatch();
      try {
        const outputs = await model.run(feeds, [...new Set(names)]);
        for (const tensor of Object.values(outputs)) scope.own(tensor);
        if (model.capture) await this.leaveCapture();
        return names.map((name) => outputs[name]);
      } finally {
        if (endWatch) await heed(endWatch());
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
    const model = this.matmuls.get(`${stream ? "webgpu" : "wasm"} ${a.type}`);
    return (await this.run(scope, stream, /** @type {Model} */ (model), { a, b }, ["c"]))[0];
  }
}
