// Copies between the heap and GPU buffers, in chunks, so that the GPU moves one while we copy the next.
import { MapMode, Usage } from "./flags.js";

const CHUNK = 2 ** 20;
// Staging buffers kept for each direction.
const MAX_STAGING = 64;
// A small upload is faster through writeBuffer, and a small download through a small buffer.
const SMALL = 2 ** 16;

/** @param {number} bytes */
export function padded(bytes) {
  return Math.ceil(bytes / 4) * 4;
}

/**
 * @param {GPUDevice} device
 * @param {GPUBuffer} from
 * @param {number} fromOffset
 * @param {GPUBuffer} to
 * @param {number} toOffset
 * @param {number} bytes
 */
function submitCopy(device, from, fromOffset, to, toOffset, bytes) {
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(from, fromOffset, to, toOffset, padded(bytes));
  device.queue.submit([encoder.finish()]);
}

export class Uploader {
  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    /** @type {GPUBuffer[]} */
    this.mapped = [];
    this.owned = 0;
    this.shortfall = 0;
  }

  /**
   * The source has been read in full when this returns.
   * @param {GPUBuffer} buffer
   * @param {Uint8Array<ArrayBuffer>} source
   */
  upload(buffer, source) {
    for (let offset = 0; offset < source.length; offset += CHUNK) {
      const chunk = source.subarray(offset, offset + CHUNK);
      const staging = chunk.length > SMALL ? this.mapped.pop() : undefined;
      if (staging) {
        new Uint8Array(staging.getMappedRange(0, padded(chunk.length))).set(chunk);
        staging.unmap();
        submitCopy(this.device, staging, 0, buffer, offset, chunk.length);
        this.remap(staging);
      } else {
        this.write(buffer, offset, chunk);
      }
    }
  }

  /**
   * @param {GPUBuffer} buffer
   * @param {number} offset
   * @param {Uint8Array<ArrayBuffer>} chunk
   */
  write(buffer, offset, chunk) {
    const { queue } = this.device;
    const whole = chunk.length - (chunk.length % 4);
    if (whole) queue.writeBuffer(buffer, offset, chunk, 0, whole);
    if (whole < chunk.length) {
      const lastWord = new Uint8Array(4);
      lastWord.set(chunk.subarray(whole));
      queue.writeBuffer(buffer, offset + whole, lastWord);
    }
    if (chunk.length > SMALL) {
      queue.submit([]);
      this.shortfall++;
    }
  }

  /** @param {GPUBuffer} staging */
  remap(staging) {
    staging.mapAsync(MapMode.WRITE).then(
      () => this.mapped.push(staging),
      () => {
        this.owned--;
        staging.destroy();
      },
    );
  }

  /** Make the staging buffers that recent uploads lacked. Best called once nobody is waiting. */
  restock() {
    const usage = Usage.MAP_WRITE | Usage.COPY_SRC;
    for (; this.shortfall && this.owned < MAX_STAGING; this.shortfall--, this.owned++) {
      this.remap(this.device.createBuffer({ size: CHUNK, usage }));
    }
    this.shortfall = 0;
  }

  clear() {
    this.owned -= this.mapped.length;
    for (const staging of this.mapped.splice(0)) staging.destroy();
  }
}

export class Downloader {
  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    /** @type {Record<number, GPUBuffer[]>} */
    this.idle = { [SMALL]: [], [CHUNK]: [] };
  }

  /**
   * Queue every copy now, so that later writes to the buffer do not show.
   * @param {GPUBuffer} buffer
   * @param {number} start a multiple of 4
   * @param {number} bytes
   * @returns {(sink: (offset: number, bytes: Uint8Array) => unknown) => Promise<void>} passes on
   *   each chunk as it arrives, and must be called to free the staging buffers
   */
  begin(buffer, start, bytes) {
    const size = bytes <= SMALL ? SMALL : CHUNK;
    const usage = Usage.MAP_READ | Usage.COPY_DST;
    const chunks = Array.from({ length: Math.ceil(bytes / size) }, (_, index) => {
      const offset = index * size;
      const length = Math.min(size, bytes - offset);
      const staging = this.idle[size].pop() ?? this.device.createBuffer({ size, usage });
      submitCopy(this.device, buffer, start + offset, staging, 0, length);
      const mapping = staging.mapAsync(MapMode.READ, 0, padded(length));
      const failure = mapping.then(
        () => null,
        (error) => error ?? new Error("mapping failed"),
      );
      return { offset, length, staging, failure };
    });
    return async (sink) => {
      let firstFailure = null;
      for (const { offset, length, staging, failure } of chunks) {
        firstFailure ??= await failure;
        if (!firstFailure) {
          try {
            sink(offset, new Uint8Array(staging.getMappedRange(0, padded(length)), 0, length));
          } catch (error) {
            firstFailure = error;
          }
        }
        if (firstFailure || this.idle[size].length >= MAX_STAGING) {
          staging.destroy();
        } else {
          staging.unmap();
          this.idle[size].push(staging);
        }
      }
      if (firstFailure) throw firstFailure;
    };
  }

  clear() {
    for (const buffers of Object.values(this.idle)) {
      for (const staging of buffers.splice(0)) staging.destroy();
    }
  }
}
