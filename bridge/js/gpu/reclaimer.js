// Frees buffers a few at a time, since freeing gigabytes at once stalls the page.
import { Usage } from "./flags.js";

const BYTES_AT_ONCE = 2 ** 27;
const PAUSE_MS = 20;

export class Reclaimer {
  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    /** @type {GPUBuffer[]} soon to be destroyed, oldest first */
    this.retired = [];
    this.working = false;
    this.uncommittedBytes = 0;
    this.word = device.createBuffer({ size: 4, usage: Usage.COPY_DST });
  }

  /**
   * Spare a retired buffer of this size. Failing that, make room for a new one, or a caller that
   * never yields would pile them up.
   * @param {number} size
   */
  revive(size) {
    const index = this.retired.findIndex((buffer) => buffer.size === size);
    if (index >= 0) return this.retired.splice(index, 1)[0];
    for (let freed = 0; freed < size && this.retired.length; ) freed += this.destroyOldest();
    return undefined;
  }

  async freeGradually() {
    if (this.working) return;
    this.working = true;
    while (this.retired.length) {
      // Waiting first also spares the buffers that a loop is about to need again.
      await this.device.queue.onSubmittedWorkDone().catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      while (this.retired.length && this.uncommittedBytes < BYTES_AT_ONCE) this.destroyOldest();
      this.commit();
    }
    this.working = false;
  }

  freeNow() {
    while (this.retired.length) this.destroyOldest();
    this.commit();
  }

  destroyOldest() {
    const [buffer] = this.retired.splice(0, 1);
    buffer.destroy();
    this.uncommittedBytes += buffer.size;
    return buffer.size;
  }

  /** Chromium holds destroyed buffers until the next submit that has work, then frees them all. */
  commit() {
    if (!this.uncommittedBytes) return;
    this.uncommittedBytes = 0;
    this.device.queue.writeBuffer(this.word, 0, new Uint32Array(1));
    this.device.queue.submit([]);
  }
}
