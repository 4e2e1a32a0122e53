// TensorFlow.js, as bridge/adapters/tfjs.py uses it.
// On WebGPU this reaches into the backend's `tensorMap` and queue: the public `dataToGPU` and
// `tf.tensor({buffer})` each add a copy, and break on buffers that are longer than the tensor.
import { gpuFor, isSoftware } from "../gpu/device.js";
import { capture } from "../sharing/nesting.js";
import { absolute, copyToHeap, Scope, sizeOf, viewOf } from "./library.js";

/**
 * @typedef {import("./library.js").Block} Block
 * @typedef {import("../gpu/stream.js").Stream} Stream
 * @typedef {any} Tensor
 */

// The wasm backend has a fast kernel only for a batch of one. From this many multiply-adds for each
// matrix, a call for each beats one slow call.
const WORTH_A_CALL = 2 ** 14;

/** @param {string[]} urls the library, then any backends */
export async function load(...urls) {
  let tf;
  for (const url of urls.map(absolute)) {
    const module = await import(url);
    // The UMD bundles export nothing, and add themselves to a global.
    tf ??= module.tensor ? module : Reflect.get(globalThis, "tf");
    if (url.includes("backend-wasm") && !tf?.engine().registry.wasm) {
      (module.setWasmPaths ?? tf?.wasm?.setWasmPaths)?.(new URL(".", url).href);
    }
  }
  return tf;
}

/** @param {any} backend */
function submitDeferred(backend) {
  if (!backend.commandEncoder) return;
  backend.endComputePassEncoder();
  backend.submitQueue();
}

export class Tfjs {
  /** @param {any} tf */
  constructor(tf) {
    this.tf = tf;
  }

  /** @param {any} tf */
  static accepts(tf) {
    return typeof tf?.engine === "function" && typeof tf.matMul === "function";
  }

  /**
   * @param {string} [name]
   * @returns {Promise<boolean>} whether it started
   */
  async start(name) {
    if (!name) return this.tf.ready().then(() => true);
    const earlier = this.tf.getBackend();
    if (this.tf.findBackendFactory(name) && (await this.tf.setBackend(name))) return true;
    if (earlier) await this.tf.setBackend(earlier);
    return false;
  }

  place() {
    return this.tf.getBackend() ?? "";
  }

  /** The WebGPU backend, if it has started. */
  get webgpu() {
    return this.tf.engine().registry.webgpu;
  }

  device() {
    return this.webgpu?.device;
  }

  /** Whether changing the device would lose tensors. */
  holdsTensors() {
    return this.webgpu.numDataIds() > 0 && !gpuFor(this.webgpu.device).lost;
  }

  /** @param {GPUDevice} device */
  moveTo(device) {
    const { tf, webgpu } = this;
    if (webgpu.device === device || this.holdsTensors()) return;
    const Backend = webgpu.constructor;
    submitDeferred(webgpu);
    tf.removeBackend("webgpu");
    tf.registerBackend("webgpu", () => new Backend(device, device.adapterInfo), 3);
    tf.setBackend("webgpu");
  }

  /** @returns {WebGLRenderingContext | undefined} */
  get gl() {
    return this.tf.backend().gpgpu?.gl;
  }

  emulatesGl() {
    const names = this.gl?.getExtension("WEBGL_debug_renderer_info");
    return isSoftware(this.gl?.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? this.gl.RENDERER));
  }

  scope() {
    return new Scope();
  }

  /** @param {Tensor} tensor */
  backendOf(tensor) {
    return this.tf.engine().state.tensorInfo.get(tensor.dataId).backend;
  }

  /** @param {Tensor} tensor */
  inspect(tensor) {
    if (!(tensor instanceof this.tf.Tensor)) return JSON.stringify({ problem: "type" });
    if (tensor.isDisposed) return JSON.stringify({ problem: "disposed" });
    const entry = this.backendOf(tensor).tensorMap?.get(tensor.dataId);
    const resident = Boolean(entry?.resource?.mapAsync) && tensor.size > 0;
    return JSON.stringify({ dtype: tensor.dtype, shape: tensor.shape, resident });
  }

  /** @param {Tensor} tensor */
  deviceOf(tensor) {
    return this.backendOf(tensor).device;
  }

  /** @param {Tensor} tensor */
  bufferOf(tensor) {
    const backend = this.backendOf(tensor);
    submitDeferred(backend);
    return backend.tensorMap.get(tensor.dataId).resource;
  }

  /**
   * A tensor whose GPUBuffer is still to be filled.
   * @param {string} spec
   */
  allocate(spec) {
    const [dtype, shape] = JSON.parse(spec);
    const info = this.webgpu.makeTensorInfo(shape, dtype);
    this.webgpu.uploadToGPU(info.dataId);
    return this.tf.engine().makeTensorFromTensorInfo(info);
  }

  /** @param {string} block */
  fromHeap(block) {
    /** @type {Block} */
    const [address, dtype, shape] = JSON.parse(block);
    const view = viewOf([address, dtype, shape]);
    // Only the wasm backend copies at once. The others would keep the view.
    return this.tf.tensor(this.place() === "wasm" ? view : view.slice(), shape, dtype);
  }

  /**
   * What must be awaited before `toHeap`, if anything.
   * @param {Tensor} tensor
   * @param {boolean} awaited
   */
  fetch(tensor, awaited) {
    const backend = this.backendOf(tensor);
    // On WebGPU `dataSync` goes through a canvas, which corrupts data in some browsers.
    const mustWait = backend.device && !backend.tensorMap.get(tensor.dataId).values;
    return mustWait || (awaited && backend.gpgpu) ? tensor.data().then(() => {}) : undefined;
  }

  /**
   * @param {Tensor} tensor
   * @param {number} address
   * @param {number} bytes
   */
  toHeap(tensor, address, bytes) {
    const backend = this.backendOf(tensor);
    let values = backend.typedArrayFromHeap?.(tensor) ?? tensor.dataSync();
    if (backend.gpgpu?.gl.isContextLost()) throw new Error("The WebGL context was lost.");
    if (tensor.dtype === "bool" && values.BYTES_PER_ELEMENT > 1) values = Uint8Array.from(values);
    copyToHeap(values, address, bytes);
  }

  /** @param {Tensor} tensor */
  strings(tensor) {
    return JSON.stringify(tensor.dataSync());
  }

  /**
   * One call from start to end, so the operands' views cannot be detached.
   * @param {string} blocks stacks of matrices: a, b and the result
   */
  multiplyOnHeap(blocks) {
    const { tf } = this;
    /** @type {Block[]} */
    const stacks = JSON.parse(blocks);
    const [[, , [count, rows, depth]], [, , [, , cols]]] = stacks;
    const step = this.place() === "wasm" && rows * depth * cols >= WORTH_A_CALL ? 1 : count;
    for (let first = 0; first < count; first += step) {
      const [a, b, out] = stacks.map(([address, dtype, [, ...sides]]) => {
        const at = address + first * sizeOf(sides) * 4;
        return /** @type {Block} */ ([at, dtype, [step, ...sides]]);
      });
      tf.tidy(() => {
        const product = tf.matMul(tf.tensor(viewOf(a), a[2]), tf.tensor(viewOf(b), b[2]));
        this.toHeap(product, out[0], sizeOf(out[2]) * 4);
      });
    }
    if (this.gl?.getError()) throw new Error("WebGL reported an error.");
  }

  /**
   * @param {Scope} scope
   * @param {Stream} stream
   * @param {Tensor} a
   * @param {Tensor} b
   */
  multiply(scope, stream, a, b) {
    return this.call(scope, stream, this.tf.matMul, a, b).value;
  }

  /**
   * Call a function or a model. `scope` gets the tensors that it makes and does not keep.
   * @param {Scope} scope
   * @param {Stream | undefined} stream hears of the GPU's errors
   * @param {any} callee
   * @param {unknown[]} args
   */
  call(scope, stream, callee, ...args) {
    const { tf } = this;
    const engine = tf.engine();
    const firstId = engine.nextTensorId();
    const isTensor = (/** @type {unknown} */ value) => value instanceof tf.Tensor;
    /** @param {Tensor} tensor */
    const isOurs = (tensor) =>
      tensor.id > firstId && !tensor.kept && !(tensor instanceof tf.Variable);
    const adopt = (/** @type {Tensor} */ tensor) => (isOurs(tensor) ? scope.own(tensor) : tensor);
    const inputs = new Set(scope.owned);
    const endsWithCall = (/** @type {Tensor} */ tensor) => isOurs(tensor) || inputs.has(tensor);
    const endWatch = stream?.gpu.beginWatch();
    engine.startScope();
    let result;
    try {
      result = typeof callee === "function" ? callee(...args) : predict(callee, args);
    } finally {
      // Unlike `tf.tidy`, this leaves an async function the tensors that it still needs.
      const made = [...engine.state.activeScope.track];
      engine.endScope(made);
      scope.own({ dispose: () => tf.dispose(made.filter((tensor) => !tensor.kept)) });
      if (endWatch) {
        submitDeferred(this.webgpu);
        stream?.report(endWatch());
      }
    }
    const settle = (/** @type {unknown} */ value) => capture(value, isTensor, adopt, endsWithCall);
    if (typeof result?.then !== "function") return settle(result);
    return { kind: "promise", value: scope.until(result.then(settle)) };
  }
}

/**
 * @param {any} model
 * @param {unknown[]} args
 */
function predict(model, args) {
  const inputs = args.length === 1 ? args[0] : args;
  try {
    return model.predict(inputs);
  } catch (error) {
    // A graph with control flow or dynamic shapes runs only asynchronously.
    if (!String(error).includes("executeAsync")) throw error;
    return model.predictAsync(inputs);
  }
}
