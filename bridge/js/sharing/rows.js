// Nested arrays, Arrow's vectors and AudioBuffers, as TypedArrays that follow each other in C order.
import { classOf, dtypeOf } from "./dtypes.js";

/**
 * @typedef {import("../bridge.d.ts").TypedArray} TypedArray
 * @typedef {{shape: number[], parts: TypedArray[], dtype: string}} Rows
 */

const [MAX_AXES, MAX_ELEMENTS] = [64, 2 ** 31];
const Arrow = { Int: 2, Float: 3, Bool: 6, List: 12, FixedSizeList: 16, LargeList: 21 };

/** One of `_PROBLEMS` in bridge/buffers/from_js.py. */
export class Refusal {
  /**
   * @param {string} problem
   * @param {string} found
   * @param {number[]} [place]
   */
  constructor(problem, found, place = []) {
    this.problem = problem;
    this.found = found;
    this.place = place;
  }
}

/** @param {any} value */
function isVector(value) {
  return typeof value?.type?.typeId === "number" && Array.isArray(value.data);
}

/**
 * @param {any} value
 * @returns {boolean}
 */
function isTyped(value) {
  return ArrayBuffer.isView(value) && "length" in value;
}

/** @param {any} value */
function isRow(value) {
  return Array.isArray(value) || isTyped(value) || isVector(value);
}

/**
 * Decimals, dates and times lie in TypedArrays too, but those are not their values.
 * @param {any} type
 * @returns {string} the dtype of its innermost values
 */
function dtypeOfArrow(type) {
  if (type.dictionary) return dtypeOfArrow(type.dictionary);
  if (!Object.values(Arrow).includes(type.typeId)) throw new Refusal("arrow", String(type));
  if (type.typeId >= Arrow.List) return dtypeOfArrow(type.valueType);
  if (type.typeId === Arrow.Bool) return "bool";
  const dtype = dtypeOf(new type.ArrayType());
  return type.typeId === Arrow.Float ? dtype.replace("uint", "float") : dtype;
}

/**
 * @param {any} row
 * @returns {{dtype: string, parts: TypedArray[]} | undefined} if it has memory that can be copied
 */
function memoryOf(row) {
  if (isTyped(row)) return { dtype: dtypeOf(row), parts: [row] };
  if (!isVector(row) || row.nullCount || row.type.typeId > Arrow.Float) return undefined;
  if (row.type.dictionary) return undefined;
  const parts = row.data.map((/** @type {any} */ { values, length }) => values.subarray(0, length));
  return { dtype: dtypeOfArrow(row.type), parts };
}

/**
 * @param {number} flat
 * @param {number[]} shape
 */
function placeOf(flat, shape) {
  const strideOf = (/** @type {number} */ axis) => shape.slice(axis + 1).reduce((x, y) => x * y, 1);
  return shape.map((size, axis) => Math.floor(flat / strideOf(axis)) % size);
}

/** @param {any} row */
function firstOf(row) {
  return isVector(row) ? row.get(0) : row[0];
}

/** @param {any} root */
function shapeOf(root) {
  const shape = [];
  for (let row = root; isRow(row); row = row.length ? firstOf(row) : 0) {
    if (shape.push(row.length) > MAX_AXES) throw new Refusal("deep", String(MAX_AXES));
  }
  if (shape.reduce((count, size) => count * (size || 1), 1) > MAX_ELEMENTS) {
    throw new Refusal("large", shape.join(", "));
  }
  return shape;
}

/**
 * @param {any} item
 * @param {number[]} place
 * @param {string} expected
 */
function misfit(item, place, expected) {
  if (item === null || item === undefined) return new Refusal("null", String(item), place);
  const isNumber = ["number", "bigint", "boolean"].includes(typeof item);
  if (!isNumber && !isRow(item)) return new Refusal("item", classOf(item), place);
  const found = isNumber ? "a number" : `a row of ${item.length}`;
  return new Refusal("ragged", `${found}, where ${expected} belongs`, place);
}

/**
 * @param {any} root
 * @param {number[]} shape
 */
function innermostRows(root, shape) {
  let rows = [root];
  for (let axis = 1; axis < shape.length; axis++) {
    rows = rows.flatMap((row) => Array.from(row));
    const wrong = rows.findIndex((row) => !isRow(row) || row.length !== shape[axis]);
    if (wrong < 0) continue;
    throw misfit(rows[wrong], placeOf(wrong, shape.slice(0, axis)), `a row of ${shape[axis]}`);
  }
  return rows;
}

/**
 * The dtype follows the values' type in JavaScript, and never their size.
 * @param {any[]} rows
 * @param {number[]} shape
 * @returns {Rows}
 */
function oneByOne(rows, shape) {
  const isBig = rows.length > 0 && typeof firstOf(rows[0]) === "bigint";
  const values = new (isBig ? BigInt64Array : Float64Array)(shape.reduce((x, y) => x * y, 1));
  let [at, bools] = [0, 0];
  for (const row of rows) {
    for (const item of row) {
      const type = typeof item;
      if (type === "boolean") bools++;
      else if (type !== "number" && type !== "bigint") {
        throw misfit(item, placeOf(at, shape), "a number");
      }
      if (isBig !== (type === "bigint") || (isBig && BigInt.asIntN(64, item) !== item)) {
        throw new Refusal("bigint", `the ${type} ${item}`, placeOf(at, shape));
      }
      values[at++] = item;
    }
  }
  if (!at || bools < at) return { shape, parts: [values], dtype: dtypeOf(values) };
  return { shape, parts: [new Uint8Array(/** @type {Float64Array} */ (values))], dtype: "bool" };
}

/**
 * @param {any} value
 * @returns {Rows & {declared?: string} | undefined} `declared` is the dtype of an Arrow vector
 */
export function rowsOf(value) {
  if (classOf(value) === "AudioBuffer") {
    const { numberOfChannels: count, length } = value;
    const parts = Array.from({ length: count }, (_, channel) => value.getChannelData(channel));
    return { shape: [count, length], parts, dtype: "float32" };
  }
  if (classOf(value) === "PyProxy" || !isRow(value)) return undefined;
  const declared = isVector(value) ? dtypeOfArrow(value.type) : undefined;
  const shape = shapeOf(value);
  const rows = innermostRows(value, shape);
  const memories = rows.map(memoryOf);
  const dtype = memories[0]?.dtype;
  if (!dtype || memories.some((memory) => memory?.dtype !== dtype)) {
    return { ...oneByOne(rows, shape), declared };
  }
  return { shape, parts: memories.flatMap((memory) => memory?.parts ?? []), dtype };
}
