// Copies between the heap and GPU buffers, in chunks, so that the GPU moves one while we copy the next.
import { MapMode, Usage } from "./flags.js";

const MIB = 2 ** 20;
// A small upload is faster through writeBuffer, and a small download through a small buffer.
const SMALL = 2 ** 16;
// Upload staging that is kept, for each size of chunk.
const MAX_STAGING_BYTES = 64 * MIB;
// How much of a read is under way at once. Making much more staging freezes the page.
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
export function submitCopy(device, from, fromOffset, to, toOffset, bytes) {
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
    /** Settles once the staging buffers that uploads have used can be used again. */
    this.remapped = Promise.resolve();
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
        this.remapped = stock.remap(staging);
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

/**
 * @typedef {{buffer: GPUBuffer, start: number, address: number, length: number}} Span bytes of a
 *   buffer, from a multiple of 4, that are bound for an address
 * @typedef {Span & {size: number}} Chunk `size` is that of its staging buffer
 * @typedef {(address: number, bytes: Uint8Array) => boolean} Sink says whether more is wanted
 */

/**
 * @param {Span} span
 * @returns {Chunk[]}
 */
function chunksOf({ buffer, start, address, length }) {
  const size = chunkSizeFor(length);
  return Array.from({ length: Math.ceil(length / size) }, (_, index) => {
    const done = index * size;
    const left = Math.min(size, length - done);
    return { buffer, start: start + done, address: address + done, length: left, size };
  });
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

  /** @param {Chunk} chunk */
  request({ buffer, start, address, length, size }) {
    const usage = Usage.MAP_READ | Usage.COPY_DST;
    const staging = this.idle[size].pop() ?? this.device.createBuffer({ size, usage });
    submitCopy(this.device, buffer, start, staging, 0, length);
    const failure = staging.mapAsync(MapMode.READ, 0, padded(length)).then(
      () => null,
      (error) => error ?? new Error("mapping failed"),
    );
    return { address, length, staging, failure };
  }

  /** @param {GPUBuffer} staging */
  keep(staging) {
    staging.unmap();
    const idle = this.idle[staging.size];
    if (idle.push(staging) * staging.size > WINDOW_BYTES) idle.shift()?.destroy();
  }

  /**
   * Later writes to the buffers do not show.
   * @param {Span[]} spans
   * @param {boolean} steady whether they stay as they are for as long as chunks are wanted
   * @returns {(sink: Sink) => Promise<void>} passes on each chunk as it arrives, and must be called
   *   to free the staging buffers
   */
  begin(spans, steady) {
    /** @type {ReturnType<Downloader["request"]>[]} */
    const underWay = [];
    /** @type {Chunk[]} */
    const later = [];
    /** @type {GPUBuffer[]} */
    const copies = [];
    let room = WINDOW_BYTES;
    const requestMore = () => {
      while (room > 0 && later.length) {
        room -= later[0].size;
        underWay.push(this.request(later.splice(0, 1)[0]));
      }
    };
    for (const span of spans) {
      const earlier = later.length;
      later.push(...chunksOf(span));
      requestMore();
      if (!steady && later.length > earlier) copies.push(this.setAside(later.slice(earlier)));
    }
    return async (sink) => {
      let firstFailure = null;
      for (const { address, length, staging, failure } of underWay) {
        try {
          firstFailure ??= await failure;
          if (firstFailure) throw firstFailure;
          const mapped = staging.getMappedRange(0, padded(length));
          const wanted = sink(address, new Uint8Array(mapped, 0, length));
          this.keep(staging);
          room += staging.size;
          if (wanted) requestMore();
        } catch (error) {
          firstFailure = error;
          staging.destroy();
        }
      }
      for (const copy of copies) this.pool.give(copy);
      if (firstFailure) throw firstFailure;
    };
  }

  /**
   * Copy neighbouring chunks on the GPU, and point them at the copy.
   * @param {Chunk[]} chunks
   */
  setAside(chunks) {
    const { buffer, start } = chunks[0];
    const bytes = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    const copy = this.pool.take(bytes);
    submitCopy(this.device, buffer, start, copy, 0, bytes);
    for (const chunk of chunks) Object.assign(chunk, { buffer: copy, start: chunk.start - start });
    return copy;
  }

  clear() {
    for (const buffers of Object.values(this.idle)) {
      for (const staging of buffers.splice(0)) staging.destroy();
    }
  }
}
