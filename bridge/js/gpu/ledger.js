// Fetches many flag words with one mapping. Dawn's time for each mapping grows with the number
// under way, so there is one at a time, and flags that come meanwhile share the next.
import { MapMode, Usage } from "./flags.js";
import { submitCopy } from "./transfers.js";

const PAGE_WORDS = 4096;

export class Ledger {
  /** @param {import("./device.js").Gpu} gpu */
  constructor(gpu) {
    this.gpu = gpu;
    /** @type {{staging: GPUBuffer, used: number, words: Promise<Uint32Array>} | null} */
    this.page = null;
    /** @type {Promise<unknown>} */
    this.lastMapping = Promise.resolve();
  }

  /**
   * @param {GPUBuffer} buffer
   * @returns {Promise<boolean>} whether its first word is set after the work submitted so far
   */
  enter(buffer) {
    if (!this.page || this.page.used === PAGE_WORDS) this.page = this.newPage();
    const index = this.page.used++;
    submitCopy(this.gpu.device, buffer, 0, this.page.staging, 4 * index, 4);
    return this.page.words.then((words) => words[index] !== 0);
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
