// Storage buffers, kept for reuse by size class.
import { Usage } from "./flags.js";
import { Reclaimer } from "./reclaimer.js";

export const poolSettings = { limit: 512 * 2 ** 20 };

/**
 * Four classes for each power of two, so at most a fifth of a buffer is wasted.
 * @param {number} bytes
 */
function sizeClass(bytes) {
  const step = Math.max(256, 2 ** (Math.floor(Math.log2(Math.max(bytes, 1))) - 2));
  return Math.max(1, Math.ceil(bytes / step)) * step;
}

/** @type {WeakMap<GPUBuffer, number>} */
const births = new WeakMap();
let created = 0;

/**
 * The oldest buffer is kept last, and taken first. A program that runs again then gets the buffers
 * that it had before, whose bind groups it still has.
 * @param {GPUBuffer[]} peers
 * @param {GPUBuffer} buffer
 */
function placeAmong(peers, buffer) {
  let [low, high] = [0, peers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (Number(births.get(peers[middle])) > Number(births.get(buffer))) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Pool {
  /**
   * @param {GPUDevice} device
   * @param {import("./pacer.js").Pacer} pacer
   */
  constructor(device, pacer) {
    this.device = device;
    this.pacer = pacer;
    this.maxBytes = Math.min(
      device.limits.maxBufferSize,
      device.limits.maxStorageBufferBindingSize,
    );
    /** @type {Map<number, GPUBuffer[]>} by size, least recently used size first */
    this.idle = new Map();
    this.idleBytes = 0;
    this.liveBytes = 0;
    this.reclaimer = new Reclaimer(device);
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
    return reused ?? this.reclaimer.revive(size) ?? this.create(size);
  }

  /** @param {number} size */
  create(size) {
    this.pacer.addAllocation(size);
    const usage = Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST;
    const buffer = this.device.createBuffer({ size, usage });
    births.set(buffer, created++);
    return buffer;
  }

  /**
   * Take back a buffer. Its last use must be submitted before the pool next shrinks.
   * @param {GPUBuffer} buffer
   */
  give(buffer) {
    const { size } = buffer;
    const peers = this.idle.get(size) ?? [];
    peers.splice(placeAmong(peers, buffer), 0, buffer);
    this.idle.delete(size);
    this.idle.set(size, peers);
    this.liveBytes -= size;
    this.idleBytes += size;
  }

  shrinkToLimit() {
    this.evict(poolSettings.limit);
    this.reclaimer.freeGradually();
  }

  /** Free every idle buffer now. */
  clear() {
    this.evict(0);
    this.reclaimer.freeNow();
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
        this.reclaimer.retired.push(...buffers.splice(0, 1));
        this.idleBytes -= size;
      }
      if (!buffers.length) this.idle.delete(size);
    }
  }
}
