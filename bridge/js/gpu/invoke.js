// Calls a user's WebGPU kernel for `bridge.js_kernel`.
import { classOf } from "../sharing/dtypes.js";
import { called } from "../sharing/invoke.js";
import { capture } from "../sharing/nesting.js";
import { examine, isTensor } from "../sharing/source.js";
import { firstFailure } from "./verdicts.js";

/**
 * @typedef {import("./device.js").Gpu} Gpu
 * @typedef {import("./verdicts.js").Verdict} Verdict
 */

/**
 * Error scopes are a stack, whereas async kernels end in any order. So there is one watch, which
 * starts again whenever a kernel starts or ends, and its verdict goes to all that were running.
 */
class Watch {
  /** @type {Set<Verdict[]>} */
  #running = new Set();
  /** @type {(() => Verdict) | undefined} */
  #end;

  /**
   * @param {Gpu} gpu
   * @param {() => unknown} change
   */
  #restart(gpu, change) {
    const verdict = this.#end?.();
    if (verdict) for (const verdicts of this.#running) verdicts.push(verdict);
    change();
    this.#end = this.#running.size ? gpu.beginWatch() : undefined;
  }

  /** @param {Gpu} gpu */
  begin(gpu) {
    /** @type {Verdict[]} */
    const verdicts = [];
    this.#restart(gpu, () => this.#running.add(verdicts));
    return () => {
      this.#restart(gpu, () => this.#running.delete(verdicts));
      return firstFailure(verdicts);
    };
  }
}

/** @type {WeakMap<Gpu, Watch>} */
const watches = new WeakMap();

/** @param {any} value */
function isOnGpu(value) {
  const isObject = typeof value === "object" && classOf(value) !== "PyProxy";
  return isObject && typeof value?.buffer?.mapAsync === "function" && "shape" in value;
}

/**
 * @param {GPUBuffer} buffer
 * @param {GPUDevice} device
 * @param {string} layout as JSON
 * @returns {import("../bridge.d.ts").GpuView}
 */
export function gpuView(buffer, device, layout) {
  return { buffer, device, ...JSON.parse(layout) };
}

/**
 * @param {Function} kernel
 * @param {import("./stream.js").Stream} stream
 * @param {boolean} wantsResult
 * @param {string} slots as JSON: the numbers of its inputs, and those of its outputs
 * @param {any[]} args
 */
export function invoke(kernel, stream, wantsResult, slots, ...args) {
  const { gpu } = stream;
  const watch = watches.get(gpu) ?? new Watch();
  watches.set(gpu, watch);
  const endWatch = watch.begin(gpu);
  /** @param {{kind: string, value: any}} captured */
  const end = (captured) => {
    /** @type {import("./slots.js").Slot[][]} */
    const [inputs, outputs] = JSON.parse(slots).map((/** @type {number[]} */ numbers) =>
      numbers.map((number) => stream.slot(number)),
    );
    const earlier = [...inputs, ...outputs].map((slot) => slot.verdict);
    stream.judge(outputs, firstFailure([...earlier, endWatch()]));
    stream.follow();
    return captured;
  };
  const isArray = (/** @type {unknown} */ value) => isOnGpu(value) || isTensor(value);
  const pin = (/** @type {unknown} */ value) => (isOnGpu(value) ? value : examine(value));
  /** @param {unknown} value */
  const settle = (value) => end(capture(wantsResult ? value : undefined, isArray, pin, isOnGpu));
  return called(kernel, args, settle, (value) => end({ kind: "thrown", value }));
}
