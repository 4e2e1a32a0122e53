// Works out where a JavaScript value's bytes are, for `bridge.from_js`.
import { pictureOf } from "../pictures/picture.js";
import { classOf, dtypeOf } from "./dtypes.js";
import { heapBuffer, heapBytes } from "./heap.js";
import { Refusal, rowsOf } from "./rows.js";
import { bufferOf } from "./tracing.js";

const BUFFERS = ["ArrayBuffer", "SharedArrayBuffer"];

/** @param {any} value */
function isMemory(value) {
  return ArrayBuffer.isView(value) || BUFFERS.includes(classOf(value));
}

/** @param {any} value */
function hasData(value) {
  if (typeof value !== "object" || value === null || classOf(value) === "PyProxy") return false;
  return "data" in value;
}

/**
 * The arrays of TF.js and jax-js have such a method.
 * @param {any} value
 */
function fetchesData(value) {
  try {
    return typeof value.data === "function";
  } catch {
    return false;
  }
}

/** @param {any} value */
export function isTensor(value) {
  if (typeof value !== "object") return false;
  if (isMemory(value) || classOf(value) === "ImageData") return true;
  return hasData(value) && ("dims" in value || "shape" in value) && !fetchesData(value);
}

/**
 * @param {any} value
 * @returns {number[] | null} the shape of an ImageData, or of an image like transformers.js's
 */
function imageShape(value) {
  const channels = classOf(value) === "ImageData" ? 4 : value.channels;
  const sizes = [value.height, value.width, channels];
  return sizes.includes(undefined) ? null : sizes.map(Number);
}

/**
 * Whether it has a dtype of its own, which `np.asarray` would not see.
 * @param {any} value
 */
export function isTyped(value) {
  if (isTensor(value) || pictureOf(value) || classOf(value) === "AudioBuffer") return true;
  return hasData(value) && Boolean(imageShape(value) || "nullCount" in value);
}

/** @param {any} sizes */
function numbers(sizes) {
  return sizes?.[Symbol.iterator] ? Array.from(sizes, Number) : null;
}

/**
 * The field that may give a tensor's dtype, and what it says.
 * @param {any} tensor
 */
function labelOf(tensor) {
  const field = (tensor.dtype ?? "") === "" ? "type" : "dtype";
  const label = tensor[field] ?? "";
  return [field, label.BYTES_PER_ELEMENT ? String(label.name) : String(label)];
}

/**
 * @param {ArrayBufferView | ArrayBuffer} memory
 * @returns {Uint8Array | null} null if it is detached
 */
function bytesOf(memory) {
  try {
    if (!ArrayBuffer.isView(memory)) return new Uint8Array(memory);
    // A TypedArray beyond the end of a shrunken buffer looks empty, but `at` throws.
    /** @type {any} */ (memory).at?.(0);
    return new Uint8Array(bufferOf(memory), memory.byteOffset, memory.byteLength);
  } catch {
    return null;
  }
}

/** A value's memory. Heap memory is kept as an address, since Python may grow the heap next. */
export class Source {
  /** @type {(Uint8Array | [address: number, length: number])[]} */
  #parts = [];

  /** @param {any} value */
  constructor(value) {
    this.picture = pictureOf(value);
    let facts;
    try {
      facts = this.picture ? { picture: true } : this.#examine(value);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      facts = error;
    }
    /** What bridge/buffers/from_js.py reads, as JSON. */
    this.facts = JSON.stringify(facts);
  }

  /** @param {any} value */
  #examine(value) {
    if (isMemory(value)) return this.#take([value]);
    const rows = rowsOf(value);
    if (rows) {
      const { parts, shape, dtype, declared } = rows;
      const layout = { shape, strides: null, offset: 0, label: ["dtype", dtype], declared };
      return { ...this.#take(parts), ...layout, carrier: "" };
    }
    if (!hasData(value)) throw new Refusal("type", classOf(value));
    if (fetchesData(value)) throw new Refusal("method", classOf(value));
    const isShaped = "dims" in value || "shape" in value;
    const shape = isShaped ? numbers(value.dims ?? value.shape) : imageShape(value);
    if (!isShaped && !shape) throw new Refusal("type", classOf(value));
    let memory;
    try {
      memory = value.data;
    } catch (error) {
      throw new Refusal("unreadable", /** @type {Error} */ (error).message);
    }
    if (!isMemory(memory)) throw new Refusal("data", classOf(memory));
    return Object.assign(this.#take([memory]), {
      shape,
      strides: numbers(value.strides ?? value.stride),
      offset: Number(value.offset ?? 0),
      label: labelOf(value),
    });
  }

  /** @param {(ArrayBufferView | ArrayBuffer)[]} memories */
  #take(memories) {
    let total = 0;
    this.#parts = memories.map((memory) => {
      const bytes = bytesOf(memory);
      if (!bytes) throw new Refusal("detached", "");
      total += bytes.length;
      return bytes.buffer === heapBuffer() ? [bytes.byteOffset, bytes.length] : bytes;
    });
    const [[first], [part]] = [memories, this.#parts];
    const address = memories.length === 1 && Array.isArray(part) ? part[0] : null;
    return { carrier: ArrayBuffer.isView(first) ? dtypeOf(first) : "", bytes: total, address };
  }

  /** @param {number} address */
  copyTo(address) {
    for (const part of this.#parts) {
      const bytes = Array.isArray(part) ? heapBytes(...part) : part;
      heapBytes(address, bytes.length).set(bytes);
      address += bytes.length;
    }
  }
}

/**
 * Whether a copy no longer has the bytes at `address`. One that was transferred has none to differ.
 * @param {ArrayBuffer} copy
 * @param {number} address a multiple of 4
 */
export function differs(copy, address) {
  const length = copy.byteLength;
  if (!length) return false;
  const count = Math.floor(length / 4);
  const [words, old] = [
    new Int32Array(copy, 0, count),
    new Int32Array(heapBuffer(), address, count),
  ];
  for (let at = 0; at < count; at++) if (words[at] !== old[at]) return true;
  const rest = heapBytes(address + 4 * count, length % 4);
  return new Uint8Array(copy, 4 * count).some((byte, at) => byte !== rest[at]);
}

/** @param {unknown} value */
export function examine(value) {
  return new Source(value);
}
