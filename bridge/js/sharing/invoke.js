// Calls a user's kernel for `bridge.js_kernel`.
import { classOf } from "./dtypes.js";
import { heapBuffer } from "./heap.js";
import { replaceArrays } from "./leftovers.js";
import { capture } from "./nesting.js";
import { examine, isTensor } from "./source.js";
import { bufferOf } from "./tracing.js";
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
  return (
    tensor instanceof View || (ArrayBuffer.isView(tensor) && bufferOf(tensor) === heapBuffer())
  );
}

/** @param {Function} kernel */
export function sourceOf(kernel) {
  return Function.prototype.toString.call(kernel);
}

/**
 * What the kernel returned or threw, and whether that may still read the memory of those views.
 * @param {Function} kernel
 * @param {boolean} wantsResult
 * @param {boolean} mayCopy
 * @param {number} count how many of `args` come first, and are the heap's views that end with the call
 * @param {any[]} args
 */
export function invoke(kernel, wantsResult, mayCopy, count, ...args) {
  const [heap, views] = [heapBuffer(), args.splice(0, count)];
  views.forEach(View.trace);
  /** @param {{kind: string, value: any}} captured */
  const end = (captured) => {
    const roots = captured.kind === "nested" ? captured.value : [captured.value];
    const mayKeep =
      views.some(View.wasRead) && !replaceArrays(roots, mayCopy ? View.mover(views) : (x) => x);
    return Object.assign(captured, { mayKeep, grew: heapBuffer() !== heap });
  };
  /** @param {unknown} value */
  const settle = (value) =>
    end(capture(wantsResult ? value : undefined, isTensor, examine, isLent));
  return called(kernel, args, settle, (value) => end({ kind: "thrown", value }));
}

/**
 * @template T
 * @param {Function} kernel
 * @param {any[]} args
 * @param {(result: unknown) => T} settle
 * @param {(error: unknown) => T} fail
 */
export function called(kernel, args, settle, fail) {
  try {
    const result = kernel(...args);
    if (typeof result?.then !== "function") return settle(result);
    return { kind: "promise", value: Promise.resolve(result).then(settle).catch(fail) };
  } catch (error) {
    return fail(error);
  }
}

/** @param {{value: unknown}} captured */
export function rethrow({ value }) {
  throw value;
}
