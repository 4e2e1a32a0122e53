// Calls a user's kernel for `bridge.js_kernel`.
import { classOf } from "./dtypes.js";
import { heapBuffer } from "./heap.js";
import { isTensor, Source } from "./source.js";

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
 * @returns {boolean}
 */
function holdsTensor(value) {
  if (isTensor(value)) return true;
  if (Array.isArray(value)) return value.some(holdsTensor);
  const isRecord = classOf(value) === "Object" && Object(value).constructor === Object;
  return isRecord && Object.values(Object(value)).some(isTensor);
}

/**
 * Pin a result's tensors before Python runs again, and tag it for bridge/buffers/js_kernel.py.
 * @param {any} value
 * @returns {{kind: string, value: unknown}}
 */
function capture(value) {
  if (isTensor(value)) return { kind: "tensor", value: new Source(value) };
  if (!holdsTensor(value)) return { kind: "other", value };
  if (Array.isArray(value)) return { kind: "list", value: value.map(capture) };
  const entries = Object.entries(value).map(([key, item]) => ({ key, ...capture(item) }));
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
    ...capture(wantsResult ? value : undefined),
    grew: heapBuffer() !== heap,
  });
  if (typeof result?.then !== "function") return settle(result);
  return { kind: "promise", value: Promise.resolve(result).then(settle) };
}
