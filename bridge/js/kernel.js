// Calls a user's kernel for `bridge.js_kernel`.
import { classOf } from "./dtypes.js";
import { heapBuffer } from "./heap.js";
import { examine, isTensor } from "./source.js";

/**
 * @param {unknown} candidate
 * @returns {"async" | "sync" | "wasm" | "none"}
 */
export function kindOf(candidate) {
  if (typeof candidate !== "function") return "none";
  if (classOf(candidate) === "AsyncFunction") return "async";
  try {
    // A table takes no function but a WebAssembly export.
    new WebAssembly.Table({ element: "anyfunc", initial: 1 }).set(0, candidate);
    return "wasm";
  } catch {
    return "sync";
  }
}

/** @param {unknown[]} items */
export function list(...items) {
  return items;
}

/** @param {unknown[]} keysAndValues */
export function record(...keysAndValues) {
  const keys = keysAndValues.filter((_, index) => index % 2 === 0);
  return Object.fromEntries(keys.map((key, index) => [key, keysAndValues[2 * index + 1]]));
}

/**
 * @param {unknown} value
 * @param {(value: unknown) => boolean} isLeaf
 * @returns {boolean}
 */
function holdsTensor(value, isLeaf) {
  if (isLeaf(value)) return true;
  if (Array.isArray(value)) return value.some((item) => holdsTensor(item, isLeaf));
  const isRecord = classOf(value) === "Object" && Object(value).constructor === Object;
  return isRecord && Object.values(Object(value)).flat().some(isLeaf);
}

/**
 * Pin a result's tensors before Python runs again, and tag it for bridge/buffers/nesting.py.
 * @param {any} value
 * @param {(value: unknown) => boolean} isLeaf
 * @param {(tensor: unknown) => unknown} pin
 * @returns {{kind: string, value: any}}
 */
export function capture(value, isLeaf, pin) {
  if (isLeaf(value)) return { kind: "tensor", value: pin(value) };
  if (!holdsTensor(value, isLeaf)) return { kind: "other", value };
  const inner = (/** @type {unknown} */ item) => capture(item, isLeaf, pin);
  if (Array.isArray(value)) return { kind: "list", value: value.map(inner) };
  const entries = Object.entries(value).map(([key, item]) => ({ key, ...inner(item) }));
  return { kind: "record", value: entries };
}

/**
 * @param {Function} kernel
 * @param {boolean} wantsResult
 * @param {unknown[]} args
 */
export function invoke(kernel, wantsResult, ...args) {
  const heap = heapBuffer();
  const result = kernel(...args);
  /** @param {unknown} value */
  const settle = (value) => ({
    ...capture(wantsResult ? value : undefined, isTensor, examine),
    grew: heapBuffer() !== heap,
  });
  if (typeof result?.then !== "function") return settle(result);
  return { kind: "promise", value: Promise.resolve(result).then(settle) };
}
