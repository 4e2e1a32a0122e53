// Which TypedArray carries which NumPy dtype.

/**
 * @typedef {import("../bridge.d.ts").DType} DType
 * @typedef {import("../bridge.d.ts").TypedArray} TypedArray
 * @typedef {object} Carrier
 * @property {number} BYTES_PER_ELEMENT
 * @typedef {Carrier & (new (buffer: ArrayBuffer, start: number, length: number) => TypedArray)} Maker
 */

/** @type {Record<DType, Maker>} */
export const CARRIERS = {
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float16: globalThis.Float16Array ?? Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  complex64: Float32Array,
  complex128: Float64Array,
};

/** @param {DType} dtype */
export function itemBytes(dtype) {
  return CARRIERS[dtype].BYTES_PER_ELEMENT * (dtype.startsWith("complex") ? 2 : 1);
}

/**
 * The built-in class of a value. Unlike `instanceof`, this works across workers and frames.
 * @param {unknown} value
 */
export function classOf(value) {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/**
 * The dtype of a TypedArray; "" for a DataView, which has only bytes.
 * @param {ArrayBufferView} array
 */
export function dtypeOf(array) {
  return classOf(array)
    .replace(/Big|Clamped|Array|DataView/g, "")
    .toLowerCase();
}
