// Fetches the words in which kernels flag faults. Dawn's time for each mapping grows with the number
// under way, so there is one at a time, and flags that come meanwhile share the next.
import { MapMode, Usage } from "./flags.js";
import { MAX_DISPATCHES } from "./pipelines.js";

const PAGE_WORDS = 4096;

export class Ledger {
  /** @param {import("./device.js").Gpu} gpu */
  constructor(gpu) {
    this.gpu = gpu;
    const [size, usage] = [4 * MAX_DISPATCHES, Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST];
    /** A word for each dispatch of a submit that can find a fault. */
    this.flags = { buffer: gpu.device.createBuffer({ size, usage }), size };
    /** @type {{staging: GPUBuffer, used: number, words: Promise<Uint32Array>} | null} */
    this.page = null;
    /** @type {Promise<unknown>} */
    this.lastMapping = Promise.resolve();
  }

  /**
   * Take the first flags, and clear them for the next submit.
   * @param {GPUCommandEncoder} encoder which the caller submits at once
   * @param {number} count
   */
  collect(encoder, count) {
    if (!this.page || this.page.used + count > PAGE_WORDS) this.page = this.newPage();
    const first = this.page.used;
    this.page.used += count;
    encoder.copyBufferToBuffer(this.flags.buffer, 0, this.page.staging, 4 * first, 4 * count);
    encoder.clearBuffer(this.flags.buffer);
    return this.page.words.then((words) => words.subarray(first));
  }

  newPage() {
    const usage = Usage.MAP_READ | Usage.COPY_DST;
    const staging = this.gpu.device.createBuffer({ size: 4 * PAGE_WORDS, usage });
    const words = this.lastMapping.then(async () => {
      if (this.page?.staging === staging) this.page = null;
      try {
        await this.gpu.hurry(staging.mapAsync(MapMode.READ));
        return new Uint32Array(staging.getMappedRange().slice(0));
      } finally {
        staging.destroy();
      }
    });
    this.lastMapping = words.catch(() => {});
    return { staging, used: 0, words };
  }
}
