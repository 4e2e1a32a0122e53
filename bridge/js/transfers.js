// Copies between the heap and GPU buffers, in chunks, so that the GPU moves one while we copy the next.
import { MapMode, Usage } from "./flags.js";

const MIB = 2 ** 20;
// A small upload is faster through writeBuffer, and a small download through a small buffer.
const SMALL = 2 ** 16;
// Upload staging that is kept, for each size of chunk.
const MAX_STAGING_BYTES = 64 * MIB;
// How much of a download is under way at once. Making much more staging freezes the page.
const WINDOW_BYTES = 16 * MIB;

/**
 * Larger chunks cost fewer calls, but start the pipeline later.
 * @param {number} bytes
 */
function chunkSizeFor(bytes) {
  return bytes <= SMALL ? SMALL : bytes < 32 * MIB ? MIB : 4 * MIB;
}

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

/** Staging buffers of one size, mapped for writing ahead of need. */
class Stock {
  /**
   * @param {GPUDevice} device
   * @param {number} size
   */
  constructor(device, size) {
    this.device = device;
    this.size = size;
    /** @type {GPUBuffer[]} */
    this.mapped = [];
    this.owned = 0;
    this.shortfall = 0;
  }

  /** @param {GPUBuffer} staging */
  async remap(staging) {
    try {
      // First let the work that needs the upload be sent.
      await null;
      await staging.mapAsync(MapMode.WRITE);
      this.mapped.push(staging);
    } catch {
      this.owned--;
      staging.destroy();
    }
  }

  restock() {
    const usage = Usage.MAP_WRITE | Usage.COPY_SRC;
    for (; this.shortfall && this.owned * this.size < MAX_STAGING_BYTES; this.shortfall--) {
      this.remap(this.device.createBuffer({ size: this.size, usage }));
      this.owned++;
    }
    this.shortfall = 0;
  }

  clear() {
    this.owned -= this.mapped.length;
    for (const staging of this.mapped.splice(0)) staging.destroy();
  }
}

export class Uploader {
  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    this.stocks = [MIB, 4 * MIB].map((size) => new Stock(device, size));
  }

  /**
   * The source has been read in full when this returns.
   * @param {GPUBuffer} buffer
   * @param {Uint8Array<ArrayBuffer>} source
   */
  upload(buffer, source) {
    const stock = this.stocks[Number(chunkSizeFor(source.length) > MIB)];
    for (let offset = 0; offset < source.length; offset += stock.size) {
      const chunk = source.subarray(offset, offset + stock.size);
      const staging = chunk.length > SMALL ? stock.mapped.pop() : undefined;
      if (staging) {
        new Uint8Array(staging.getMappedRange(0, padded(chunk.length))).set(chunk);
        staging.unmap();
        submitCopy(this.device, staging, 0, buffer, offset, chunk.length);
        stock.remap(staging);
      } else {
        this.write(buffer, offset, chunk);
        stock.shortfall += Number(chunk.length > SMALL);
      }
    }
  }

  /**
   * @param {GPUBuffer} buffer
   * @param {number} offset
   * @param {Uint8Array<ArrayBuffer>} bytes
   */
  write(buffer, offset, bytes) {
    const { queue } = this.device;
    const whole = bytes.length - (bytes.length % 4);
    for (let done = 0; done < whole; done += MIB) {
      queue.writeBuffer(buffer, offset + done, bytes, done, Math.min(MIB, whole - done));
      if (whole > SMALL) queue.submit([]);
    }
    if (whole < bytes.length) {
      const lastWord = new Uint8Array(4);
      lastWord.set(bytes.subarray(whole));
      queue.writeBuffer(buffer, offset + whole, lastWord);
    }
  }

  /** Make the staging buffers that recent uploads lacked. Best called once nobody is waiting. */
  restock() {
    for (const stock of this.stocks) stock.restock();
  }

  clear() {
    for (const stock of this.stocks) stock.clear();
  }
}

export class Downloader {
  /**
   * @param {GPUDevice} device
   * @param {import("./pool.js").Pool} pool
   */
  constructor(device, pool) {
    this.device = device;
    this.pool = pool;
    /** @type {Record<number, GPUBuffer[]>} */
    this.idle = { [SMALL]: [], [MIB]: [], [4 * MIB]: [] };
  }

  /**
   * @param {GPUBuffer} buffer
   * @param {number} start
   * @param {number} length
   * @param {number} size of the staging buffer
   */
  request(buffer, start, length, size) {
    const usage = Usage.MAP_READ | Usage.COPY_DST;
    const staging = this.idle[size].pop() ?? this.device.createBuffer({ size, usage });
    submitCopy(this.device, buffer, start, staging, 0, length);
    const failure = staging.mapAsync(MapMode.READ, 0, padded(length)).then(
      () => null,
      (error) => error ?? new Error("mapping failed"),
    );
    return { length, staging, failure };
  }

  /**
   * Later writes to the buffer do not show.
   * @param {GPUBuffer} buffer
   * @param {number} start a multiple of 4
   * @param {number} bytes
   * @returns {(sink: (offset: number, bytes: Uint8Array) => unknown) => Promise<void>} passes on
   *   each chunk as it arrives, and must be called to free the staging buffers
   */
  begin(buffer, start, bytes) {
    const size = chunkSizeFor(bytes);
    const count = Math.ceil(bytes / size);
    // What cannot be requested at once is set aside on the GPU.
    const early = Math.min(bytes, WINDOW_BYTES);
    const rest = early < bytes ? this.pool.take(bytes - early) : null;
    const request = (/** @type {number} */ index) => {
      const offset = index * size;
      const length = Math.min(size, bytes - offset);
      if (rest && offset >= early) return this.request(rest, offset - early, length, size);
      return this.request(buffer, start + offset, length, size);
    };
    const chunks = Array.from({ length: Math.ceil(early / size) }, (_, index) => request(index));
    if (rest) submitCopy(this.device, buffer, start + early, rest, 0, bytes - early);
    return async (sink) => {
      let firstFailure = null;
      for (const [index, { length, staging, failure }] of chunks.entries()) {
        try {
          firstFailure ??= await failure;
          if (firstFailure) throw firstFailure;
          sink(index * size, new Uint8Array(staging.getMappedRange(0, padded(length)), 0, length));
          staging.unmap();
          if (this.idle[size].push(staging) * size > WINDOW_BYTES)
            this.idle[size].shift()?.destroy();
          if (chunks.length < count) chunks.push(request(chunks.length));
        } catch (error) {
          firstFailure = error;
          staging.destroy();
        }
      }
      if (rest) this.pool.give(rest);
      if (firstFailure) throw firstFailure;
    };
  }

  clear() {
    for (const buffers of Object.values(this.idle)) {
      for (const staging of buffers.splice(0)) staging.destroy();
    }
  }
}
