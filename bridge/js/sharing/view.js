// A view of a Python array that survives heap growth.
import { imageDataOf } from "../pictures/image_data.js";
import { CARRIERS, classOf, itemBytes } from "./dtypes.js";
import { heapBuffer } from "./heap.js";
import { bufferOf, EXPOSE, traced } from "./tracing.js";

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
/** @type {WeakMap<View, unknown>} the PyProxy of each array that must outlast its release */
const owners = new WeakMap();
/** The views that must last until the heap outgrows `buffer`. */
let exposed = { buffer: /** @type {ArrayBuffer | null} */ (null), views: new Set() };

function forgetOutgrown() {
  if (exposed.buffer !== heapBuffer()) exposed = { buffer: heapBuffer(), views: new Set() };
}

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
  #isTraced = false;
  #wasRead = false;
  /** @type {ArrayBuffer | null} the heap's, if `data.buffer` was read */
  #exposedIn = null;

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
    forgetOutgrown();
  }

  // On the prototype, where structured cloning cannot see it and clone the whole heap.
  get data() {
    if (this.#released) throw new Error("This view was released, so its array may be gone.");
    const buffer = this.#own ?? heapBuffer();
    if (!this.#data || bufferOf(this.#data) !== buffer) {
      const Carrier = CARRIERS[this.dtype];
      const length = this.#bytes / Carrier.BYTES_PER_ELEMENT;
      const start = this.#own || !length ? 0 : this.#address;
      this.#data = this.#isTraced
        ? traced(Carrier, this, buffer, start, length)
        : new Carrier(buffer, start, length);
      this.#wasRead = true;
    }
    return this.#data;
  }

  /** @param {ArrayBuffer} buffer */
  [EXPOSE](buffer) {
    if (buffer !== heapBuffer()) return;
    this.#exposedIn = buffer;
    forgetOutgrown();
    if (owners.has(this)) exposed.views.add(this);
  }

  release() {
    if (!this.#released) releaseInPython(View.invalidate(this));
  }

  [Symbol.dispose]() {
    this.release();
  }

  toImageData() {
    const [image, copied] = imageDataOf(this, View.isContiguous(this));
    bytesCopied += copied;
    return image;
  }

  toMessage() {
    const { data, shape, dtype } = this;
    const from = new Uint8Array(bufferOf(data), data.byteOffset, data.byteLength);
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

  #copy() {
    bytesCopied += this.#bytes;
    return heapBuffer().slice(this.#address, this.#address + this.#bytes);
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
    view.#own = view.#copy();
    return view.#own;
  }

  /**
   * From now on, a view's `data` keeps it from being collected.
   * @param {View} view
   */
  static trace(view) {
    view.#isTraced = true;
    view.#data = null;
  }

  /** @param {View} view */
  static wasRead(view) {
    return view.#wasRead;
  }

  /** @param {View} view */
  static isExposed(view) {
    return view.#exposedIn === heapBuffer();
  }

  /**
   * Keep a view's memory for as long as any array can read it, even once it is released.
   * @param {View} view
   * @param {unknown} owner a PyProxy, which Pyodide destroys when it is collected
   */
  static keep(view, owner) {
    owners.set(view, owner);
    if (view.#exposedIn) view[EXPOSE](view.#exposedIn);
  }

  /**
   * A function that moves an array within one of `views` onto a copy. Those that overlap still do.
   * @param {View[]} views
   * @returns {(array: ArrayBufferView) => ArrayBufferView}
   */
  static mover(views) {
    const copies = new Map();
    return (array) => {
      if (bufferOf(array) !== heapBuffer()) return array;
      const { byteOffset: start, byteLength } = array;
      const view = views.find(
        (each) => each.#address <= start && start + byteLength <= each.#address + each.#bytes,
      );
      if (!view) return array;
      if (!copies.has(view)) copies.set(view, view.#copy());
      const Kind = Reflect.get(globalThis, classOf(array));
      const length = byteLength / (Kind.BYTES_PER_ELEMENT ?? 1);
      return new Kind(copies.get(view), start - view.#address, length);
    };
  }
}

// Python reaches these faster than it does a constructor or a static method.

/** @type {(...fields: ConstructorParameters<typeof View>) => View} */
export const makeView = (id, address, description) => new View(id, address, description);

export const invalidate = View.invalidate;
