// A view of grey, RGB or RGBA values as an ImageData.

/** @typedef {import("../bridge.d.ts").TensorView} TensorView */

/** @param {TensorView} view */
function check({ shape, dtype, data }) {
  if (!/^(uint8|bool|float\d+)$/.test(dtype) || data instanceof Uint16Array) {
    throw new TypeError(`An image must be uint8, bool or floats from 0 to 1, not ${dtype}.`);
  }
  const channels = shape.length === 2 ? 1 : shape.length === 3 && shape[2];
  if (![1, 3, 4].includes(Number(channels)) || shape.includes(0)) {
    const found = `shape (${shape.join(", ")})`;
    throw new RangeError(`An image must be height × width, with 1, 3 or 4 channels, not ${found}.`);
  }
}

/**
 * The target clamps and rounds, and makes 0 of NaN. The product is float32, as on the GPU.
 * @param {Uint8ClampedArray} row
 * @param {ArrayLike<number>} values
 * @param {number} first
 * @param {number[]} steps to the next pixel, and to green, blue and alpha
 * @param {boolean} hasAlpha
 * @param {number} scale
 */
function fillRow(row, values, first, [step, green, blue, alpha], hasAlpha, scale) {
  const { fround } = Math;
  for (let to = 0, at = first; to < row.length; to += 4, at += step) {
    row[to] = fround(fround(values[at]) * scale);
    row[to + 1] = fround(fround(values[at + green]) * scale);
    row[to + 2] = fround(fround(values[at + blue]) * scale);
    row[to + 3] = hasAlpha ? fround(fround(values[at + alpha]) * scale) : 255;
  }
}

/**
 * @param {TensorView} view
 * @param {boolean} isContiguous
 * @returns {[image: ImageData, copiedBytes: number]}
 */
export function imageDataOf(view, isContiguous) {
  check(view);
  const { data, dtype, offset, shape, strides } = view;
  const [height, width, channels = 1] = shape;
  if (dtype === "uint8" && channels === 4 && isContiguous) {
    const buffer = /** @type {ArrayBuffer} */ (data.buffer);
    const pixels = new Uint8ClampedArray(buffer, data.byteOffset, data.length);
    return [new ImageData(pixels, width, height), 0];
  }
  const image = new ImageData(width, height);
  const steps = [strides[1], ...[1, 2, 3].map((x) => (channels > 1 ? x * strides[2] : 0))];
  const [values, scale] = [/** @type {ArrayLike<number>} */ (data), dtype === "uint8" ? 1 : 255];
  for (let y = 0; y < height; y++) {
    const row = image.data.subarray(4 * width * y, 4 * width * (y + 1));
    fillRow(row, values, offset + y * strides[0], steps, channels === 4, scale);
  }
  return [image, image.data.length];
}
