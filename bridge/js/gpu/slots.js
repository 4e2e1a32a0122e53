// The buffers that Python knows by number, each with the verdict on its contents.
import { Usage } from "./flags.js";
import { padded } from "./transfers.js";
import { hasFailed, SOUND } from "./verdicts.js";

/**
 * @typedef {import("./device.js").Gpu} Gpu
 * @typedef {import("./verdicts.js").Verdict} Verdict
 */

export class Slot {
  /**
   * @param {Gpu} gpu
   * @param {number} bytes
   * @param {GPUBuffer} [borrowed] without it, the buffer is the pool's
   */
  constructor(gpu, bytes, borrowed) {
    this.size = Math.max(4, padded(bytes));
    this.buffer = borrowed ?? gpu.pool.take(bytes);
    /** @type {"pooled" | "lent" | "borrowed"} */
    this.tenure = borrowed ? "borrowed" : "pooled";
    /** A failed step leaves zeros or leftovers, so its failure passes to all that uses them. */
    this.verdict = SOUND;
    this.heldBytes = 0;
  }

  /** Note that only waiting commands need it now. Returns the bytes that this adds to theirs. */
  drop() {
    const before = this.heldBytes;
    this.heldBytes = this.tenure === "borrowed" ? 0 : this.size;
    return this.heldBytes - before;
  }

  get failed() {
    return hasFailed(this.verdict);
  }

  /** Whether another array may have the buffer next. JavaScript may still hold a lent one. */
  get reusable() {
    return this.tenure === "pooled" && !this.failed;
  }
}

/**
 * Why this cannot hold an array of so many bytes, as a Python exception's name and message.
 * @param {any} buffer
 * @param {number} bytes
 */
export function whyUnfit(buffer, bytes) {
  if (typeof buffer?.mapAsync !== "function") return "TypeError:buffer must be a GPUBuffer.";
  const needed = /** @type {const} */ (["STORAGE", "COPY_SRC"]);
  const missing = needed.filter((flag) => !(buffer.usage & Usage[flag]));
  if (missing.length) return `ValueError:The buffer's usage lacks ${missing.join(" and ")}.`;
  if (buffer.size < Math.max(4, padded(bytes))) {
    return `ValueError:The buffer has ${buffer.size} bytes, but the array needs ${Math.max(4, padded(bytes))}.`;
  }
  return buffer.mapState === "unmapped" ? "" : "ValueError:The buffer is mapped. Unmap it first.";
}

/**
 * Nothing tells a buffer's device, except that using it elsewhere is an error.
 * @param {Gpu} gpu
 * @param {GPUBuffer} buffer
 * @returns {Verdict}
 */
export async function checkDevice(gpu, buffer) {
  const scratch = gpu.pool.take(4);
  const verdict = gpu.watch(() => {
    const encoder = gpu.device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, scratch, 0, 4);
    gpu.device.queue.submit([encoder.finish()]);
  });
  gpu.pool.give(scratch);
  const failure = await verdict;
  if (failure?.[0] !== "gpu-error") return failure;
  const advice = "`await bridge.ready(device)` adopts the page's device.";
  const cause = "A GPUBuffer belongs to another device, or was destroyed.";
  return ["foreign-buffer", `${cause} ${advice} ${failure[1]}`];
}
