// TypedArrays on the heap that keep their view alive, so that the collector knows who can read it.

/**
 * @typedef {import("../bridge.d.ts").TypedArray} TypedArray
 * @typedef {import("./dtypes.js").Maker} Maker
 */

/** Called on a view when an array gives out `buffer`, since what is made from that is untraced. */
export const EXPOSE = Symbol("expose");

/** @type {Map<Maker, any>} */
const subclasses = new Map();
const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array.prototype);

/**
 * An array's buffer, for our own use, which does not count as giving it out.
 * @param {ArrayBufferView} array
 * @returns {ArrayBuffer}
 */
export function bufferOf(array) {
  return Reflect.get(array instanceof DataView ? array : TYPED_ARRAY, "buffer", array);
}

/** @param {any} Carrier */
function subclassOf(Carrier) {
  class Traced extends Carrier {
    #view;

    /** @param {[any, ArrayBuffer, number, number]} fields */
    constructor(...[view, buffer, start, length]) {
      super(buffer, start, length);
      this.#view = view;
    }

    get buffer() {
      this.#view[EXPOSE](super.buffer);
      return super.buffer;
    }

    /** @type {(begin?: number, end?: number) => Traced} */
    subarray(begin, end) {
      const { buffer, byteOffset, length } = super.subarray(begin, end);
      return new Traced(this.#view, buffer, byteOffset, length);
    }
  }
  // Libraries tell dtypes apart by this, and `map` and `slice` make their results with it.
  Traced.prototype.constructor = Carrier;
  return Traced;
}

/** @type {(Carrier: Maker, view: object, buffer: ArrayBuffer, start: number, length: number) => TypedArray} */
export const traced = (Carrier, view, buffer, start, length) => {
  if (!subclasses.has(Carrier)) subclasses.set(Carrier, subclassOf(Carrier));
  return new (subclasses.get(Carrier))(view, buffer, start, length);
};
