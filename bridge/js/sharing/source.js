// Works out where a JavaScript value's bytes are, for `bridge.from_js`.
import { classOf, dtypeOf } from "./dtypes.js";
import { heapBuffer, heapBytes } from "./heap.js";
import { bufferOf } from "./tracing.js";

const BUFFERS = ["ArrayBuffer", "SharedArrayBuffer"];

/** @param {any} value */
function isMemory(value) {
  return ArrayBuffer.isView(value) || BUFFERS.includes(classOf(value));
}

/** @param {any} value */
export function isTensor(value) {
  if (typeof value !== "object" || value === null || classOf(value) === "PyProxy") return false;
  if (isMemory(value) || classOf(value) === "ImageData") return true;
  return "data" in value && ("dims" in value || "shape" in value);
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
  /** @type {Uint8Array | null} */
  #bytes = null;
  #address = 0;
  #length = 0;

  /** @param {any} value */
  constructor(value) {
    /** What bridge/buffers/from_js.py reads, as JSON. */
    this.facts = JSON.stringify(this.#examine(value));
  }

  /** @param {any} value */
  #examine(value) {
    if (!isTensor(value)) return { problem: "type", found: classOf(value) };
    let memory = value;
    let layout = {};
    if (!isMemory(value)) {
      try {
        memory = value.data;
      } catch (error) {
        return { problem: "unreadable", found: /** @type {Error} */ (error).message };
      }
      if (!isMemory(memory)) return { problem: "data", found: classOf(memory) };
      const isImage = classOf(value) === "ImageData";
      layout = {
        shape: isImage ? [value.height, value.width, 4] : numbers(value.dims ?? value.shape),
        strides: numbers(value.strides ?? value.stride),
        offset: Number(value.offset ?? 0),
        label: labelOf(value),
      };
    }
    const bytes = bytesOf(memory);
    if (!bytes) return { problem: "detached" };
    const inHeap = bytes.buffer === heapBuffer();
    this.#bytes = inHeap ? null : bytes;
    this.#address = bytes.byteOffset;
    this.#length = bytes.length;
    const carrier = ArrayBuffer.isView(memory) ? dtypeOf(memory) : "";
    return { ...layout, carrier, bytes: bytes.length, address: inHeap ? bytes.byteOffset : null };
  }

  /** @param {number} address */
  copyTo(address) {
    const bytes = this.#bytes ?? heapBytes(this.#address, this.#length);
    heapBytes(address, this.#length).set(bytes);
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
