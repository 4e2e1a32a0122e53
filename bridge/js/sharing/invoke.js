// Calls a user's kernel for `bridge.js_kernel`.
import { classOf } from "./dtypes.js";
import { heapBuffer } from "./heap.js";
import { capture } from "./nesting.js";
import { examine, isTensor } from "./source.js";
import { View } from "./view.js";

const VIEW_ONLY = ["data", "strides", "offset", "readonly", "toImageData", "toMessage", "postTo"];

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

/**
 * A kernel may use a GPUArray's `buffer`. One that expects a view is told why this is none.
 * @param {object} proxy
 * @param {string} advice
 */
export function explainNoView(proxy, advice) {
  for (const key of VIEW_ONLY) {
    Object.defineProperty(proxy, key, {
      configurable: true,
      get() {
        throw new TypeError(`The kernel used \`${key}\` of a GPUArray. ${advice}`);
      },
    });
  }
}

/** @param {any} tensor */
function isLent(tensor) {
  return tensor instanceof View || tensor.buffer === heapBuffer();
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
    ...capture(wantsResult ? value : undefined, isTensor, examine, isLent),
    grew: heapBuffer() !== heap,
  });
  if (typeof result?.then !== "function") return settle(result);
  return { kind: "promise", value: Promise.resolve(result).then(settle) };
}
