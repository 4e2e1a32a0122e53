// What the adapters for TF.js and ONNX Runtime Web have in common.
import { CARRIERS } from "../sharing/dtypes.js";
import { heapBuffer, heapBytes } from "../sharing/heap.js";

/**
 * @typedef {import("../bridge.d.ts").DType} DType
 * @typedef {import("../bridge.d.ts").TypedArray} TypedArray
 * @typedef {{dispose(): void}} Disposable
 * @typedef {[address: number, dtype: DType, shape: number[]]} Block a C-ordered array on the heap
 */

/** @param {number[]} shape */
export function sizeOf(shape) {
  return shape.reduce((count, size) => count * size, 1);
}

/**
 * Good until Python next runs.
 * @param {Block} block
 */
export function viewOf([address, dtype, shape]) {
  const length = sizeOf(shape);
  return new CARRIERS[dtype](heapBuffer(), length ? address : 0, length);
}

/**
 * @param {ArrayBufferView} values
 * @param {number} address
 * @param {number} bytes
 */
export function copyToHeap(values, address, bytes) {
  if (values.byteLength < bytes) throw new Error("The tensor's data is detached or too short.");
  heapBytes(address, bytes).set(new Uint8Array(values.buffer, values.byteOffset, bytes));
}

/** @param {string} url relative to the page, not to whatever evaluated this module */
export function absolute(url) {
  return new URL(url, globalThis.location?.href).href;
}

/**
 * Do `work` while a method of `owner` is another.
 * @template T
 * @param {object} owner
 * @param {string} name
 * @param {unknown} method
 * @param {() => Promise<T>} work
 */
export async function replacing(owner, name, method, work) {
  const own = Object.getOwnPropertyDescriptor(owner, name);
  Reflect.set(owner, name, method);
  try {
    return await work();
  } finally {
    if (own) Object.defineProperty(owner, name, own);
    else Reflect.deleteProperty(owner, name);
  }
}

/** The tensors of one call. They are freed when it has ended and its work has too. */
export class Scope {
  /** @param {(cleanUp: () => void) => unknown} schedule */
  constructor(schedule = (cleanUp) => cleanUp()) {
    this.schedule = schedule;
    /** @type {Disposable[]} */
    this.owned = [];
    /** @type {Promise<unknown> | null} */
    this.pending = null;
  }

  /**
   * @template {Disposable} T
   * @param {T} tensor
   */
  own(tensor) {
    this.owned.push(tensor);
    return tensor;
  }

  /**
   * @template T
   * @param {Promise<T>} work
   */
  until(work) {
    const settled = () => {
      this.pending = null;
    };
    this.pending = work.then(settled, settled);
    return work;
  }

  close() {
    const cleanUp = () => {
      for (const tensor of this.owned.splice(0)) tensor.dispose();
    };
    if (this.pending) this.pending.then(() => this.schedule(cleanUp));
    else this.schedule(cleanUp);
  }
}
