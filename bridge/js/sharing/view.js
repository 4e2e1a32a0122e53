// A view of a Python array that survives heap growth.
import { CARRIERS, itemBytes } from "./dtypes.js";
import { heapBuffer } from "./heap.js";

/**
 * @typedef {import("../bridge.d.ts").DType} DType
 * @typedef {import("../bridge.d.ts").TensorView} TensorView
 * @typedef {import("../bridge.d.ts").TypedArray} TypedArray
 */

/** @type {(id: number) => void} */
let releaseInPython = () => {};
// Python holds the view for as long as it holds the share, so a collected view is one that both
// sides have dropped.
const collected = new FinalizationRegistry((/** @type {number} */ id) => releaseInPython(id));
let bytesCopied = 0;

/** @param {(id: number) => void} callback */
export function onRelease(callback) {
  releaseInPython = callback;
}

export function copiedBytes() {
  return bytesCopied;
}

/**
 * Copy a strided array's elements, as bytes, into C order.
 * @param {View} view
 * @param {Uint8Array} from
 * @param {Uint8Array} to
 */
function gather({ shape, strides, offset, dtype }, from, to) {
  const bytes = itemBytes(dtype);
  const index = shape.map(() => 0);
  for (let filled = 0, at = offset; filled < to.length; ) {
    for (let byte = 0; byte < bytes; byte++) to[filled++] = from[at * bytes + byte];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      at += strides[axis];
      if (++index[axis] < shape[axis]) break;
      at -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

/** @implements {TensorView} */
export class View {
  #id;
  #address;
  #bytes;
  #released = false;
  /** @type {ArrayBuffer | null} set for a copy that JavaScript owns */
  #own = null;
  /** @type {TypedArray | null} */
  #data = null;

  /**
   * @param {number} id the share's number in Python
   * @param {number} address of the lowest byte
   * @param {string} description the other fields, as JSON
   */
  constructor(id, address, description) {
    /** @type {[DType, number[], number[], number, number, boolean]} */
    const [dtype, shape, strides, offset, bytes, readonly] = JSON.parse(description);
    this.#id = id;
    this.#address = address;
    this.#bytes = bytes;
    this.shape = shape;
    this.strides = strides;
    this.offset = offset;
    this.dtype = dtype;
    this.readonly = readonly;
    collected.register(this, id, this);
  }

  // On the prototype, where structured cloning cannot see it and clone the whole heap.
  get data() {
    if (this.#released) throw new Error("This view was released, so its array may be gone.");
    const buffer = this.#own ?? heapBuffer();
    if (this.#data?.buffer !== buffer) {
      const Carrier = CARRIERS[this.dtype];
      const start = this.#own || !this.#bytes ? 0 : this.#address;
      this.#data = new Carrier(buffer, start, this.#bytes / Carrier.BYTES_PER_ELEMENT);
    }
    return /** @type {TypedArray} */ (this.#data);
  }

  release() {
    if (!this.#released) releaseInPython(View.invalidate(this));
  }

  [Symbol.dispose]() {
    this.release();
  }

  toImageData() {
    const { shape, dtype } = this;
    if (dtype !== "uint8") throw new TypeError(`An image must be uint8, not ${dtype}.`);
    if (shape.length !== 3 || shape[2] !== 4) {
      const found = shape.length === 3 ? `${shape[2]} channels` : `shape (${shape.join(", ")})`;
      throw new RangeError(`An image must be height × width × 4 channels, but this has ${found}.`);
    }
    if (!View.isContiguous(this)) {
      throw new RangeError("An image must be C-contiguous. Share it without strided=True.");
    }
    const { buffer, byteOffset, length } = this.data;
    const pixels = new Uint8ClampedArray(/** @type {ArrayBuffer} */ (buffer), byteOffset, length);
    return new ImageData(pixels, shape[1], shape[0]);
  }

  toMessage() {
    const { data, shape, dtype } = this;
    const from = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    const to = new Uint8Array(shape.reduce((count, size) => count * size, itemBytes(dtype)));
    if (View.isContiguous(this)) to.set(from);
    else gather(this, from, to);
    bytesCopied += to.length;
    const length = to.length / data.BYTES_PER_ELEMENT;
    return { data: new CARRIERS[dtype](to.buffer, 0, length), shape: [...shape], dtype };
  }

  /** @type {TensorView["postTo"]} */
  postTo(target) {
    const message = this.toMessage();
    target.postMessage(message, { transfer: [message.data.buffer] });
  }

  /** @param {View} view */
  static isContiguous({ shape, strides }) {
    let step = 1;
    for (let axis = shape.length - 1; axis >= 0; step *= shape[axis--]) {
      if (shape[axis] > 1 && strides[axis] !== step) return shape.includes(0);
    }
    return true;
  }

  /**
   * @param {View} view
   * @returns {number} its share's number
   */
  static invalidate(view) {
    view.#released = true;
    view.#data = view.#own = null;
    collected.unregister(view);
    return view.#id;
  }

  /**
   * Move a view onto a copy, whose `data` stays good across `await`.
   * @param {View} view
   */
  static moveOffHeap(view) {
    view.#own = heapBuffer().slice(view.#address, view.#address + view.#bytes);
    bytesCopied += view.#bytes;
    return view.#own;
  }
}

// Python reaches these faster than it does a constructor or a static method.

/** @type {(...fields: ConstructorParameters<typeof View>) => View} */
export const makeView = (id, address, description) => new View(id, address, description);

export const invalidate = View.invalidate;
