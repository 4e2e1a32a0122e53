// Storage buffers, kept for reuse by size class.
import { Usage } from "./flags.js";

export const poolSettings = { limit: 512 * 2 ** 20 };
const BYTES_FREED_AT_ONCE = 2 ** 27;

/**
 * Four classes for each power of two, so at most a fifth of a buffer is wasted.
 * @param {number} bytes
 */
function sizeClass(bytes) {
  const step = Math.max(256, 2 ** (Math.floor(Math.log2(Math.max(bytes, 1))) - 2));
  return Math.max(1, Math.ceil(bytes / step)) * step;
}

export class Pool {
  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    this.maxBytes = Math.min(
      device.limits.maxBufferSize,
      device.limits.maxStorageBufferBindingSize,
    );
    /** @type {Map<number, GPUBuffer[]>} by size, least recently used size first */
    this.idle = new Map();
    this.idleBytes = 0;
    this.liveBytes = 0;
    /** @type {GPUBuffer[]} evicted, and soon to be destroyed */
    this.retired = [];
    this.retiring = false;
  }

  /**
   * A buffer of at least this size, with leftovers in it.
   * @param {number} bytes
   */
  take(bytes) {
    const size = Math.max(Math.min(sizeClass(bytes), this.maxBytes), Math.ceil(bytes / 4) * 4);
    const reused = this.idle.get(size)?.pop();
    if (reused) this.idleBytes -= size;
    this.liveBytes += size;
    const usage = Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST;
    // A caller that never yields would otherwise pile up retired buffers.
    for (let freed = 0; !reused && freed < size && this.retired.length; ) {
      freed += this.retired[0].size;
      this.retired.shift()?.destroy();
    }
    return reused ?? this.device.createBuffer({ size, usage });
  }

  /**
   * Take back a buffer. Its last use must be submitted before the pool next shrinks.
   * @param {GPUBuffer} buffer
   */
  give(buffer) {
    const peers = this.idle.get(buffer.size) ?? [];
    peers.push(buffer);
    this.idle.delete(buffer.size);
    this.idle.set(buffer.size, peers);
    this.liveBytes -= buffer.size;
    this.idleBytes += buffer.size;
  }

  shrinkToLimit() {
    this.evict(poolSettings.limit);
    if (!this.retiring) this.destroyGradually();
  }

  /** Freeing gigabytes at once stalls the page. */
  async destroyGradually() {
    this.retiring = true;
    for (let freed = 0; this.retired.length; ) {
      const [buffer] = this.retired.splice(0, 1);
      buffer.destroy();
      freed += buffer.size;
      if (freed < BYTES_FREED_AT_ONCE) continue;
      await new Promise((resolve) => setTimeout(resolve, 20));
      freed = 0;
    }
    this.retiring = false;
  }

  /** Free every idle buffer now. */
  clear() {
    this.evict(0);
    for (const buffer of this.retired.splice(0)) buffer.destroy();
  }

  /**
   * Take back a buffer that may be invalid, as one is whose allocation failed.
   * @param {GPUBuffer} buffer
   */
  discard(buffer) {
    this.liveBytes -= buffer.size;
    buffer.destroy();
  }

  /** @param {number} bytes */
  evict(bytes) {
    for (const [size, buffers] of this.idle) {
      if (this.idleBytes <= bytes) return;
      while (this.idleBytes > bytes && buffers.length) {
        this.retired.push(...buffers.splice(0, 1));
        this.idleBytes -= size;
      }
      if (!buffers.length) this.idle.delete(size);
    }
  }
}
