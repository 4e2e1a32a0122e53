// The canvas that `bridge.draw` is given.
import { classOf } from "../sharing/dtypes.js";

/**
 * @param {any} target a canvas, or its 2D context
 * @param {number} width
 * @param {number} height
 * @returns {CanvasRenderingContext2D | string} or else a Python exception's name and message
 */
export function penFor(target, width, height) {
  const canvas = classOf(target).endsWith("RenderingContext2D") ? target.canvas : target;
  if (!["HTMLCanvasElement", "OffscreenCanvas"].includes(classOf(canvas))) {
    return `TypeError:draw takes a canvas or an OffscreenCanvas, not ${classOf(target)}.`;
  }
  let pen;
  try {
    pen = canvas.getContext("2d");
  } catch {
    return "ValueError:The canvas was transferred. Draw on the OffscreenCanvas that has its place.";
  }
  if (!pen) return "ValueError:The canvas already has a context other than a 2D one.";
  // Setting a size clears the context's settings, even if it is the same.
  if (canvas.width !== width) canvas.width = width;
  if (canvas.height !== height) canvas.height = height;
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {import("../bridge.d.ts").TensorView} view
 */
export function put(pen, view) {
  pen.putImageData(view.toImageData(), 0, 0);
}
