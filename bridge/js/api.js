// What `bridge.js_api()` gives to JavaScript callers.
import { heapMemory } from "./heap.js";

/**
 * @typedef {import("./bridge.d.ts").TensorView} TensorView
 * @param {(array: unknown, copy: boolean | undefined, strided: boolean, writable: boolean) => TensorView} view
 * @param {(dtype: string, ...shape: number[]) => TensorView} empty
 * @returns {import("./bridge.d.ts").BridgeApi}
 */
export function makeApi(view, empty) {
  return {
    view: (pyArray, { copy, strided = false, writable = false } = {}) =>
      view(pyArray, copy ?? undefined, strided, writable),
    empty: (shape, dtype = "float32") =>
      empty(dtype, ...(typeof shape === "number" ? [shape] : shape)),
    get memory() {
      return heapMemory();
    },
  };
}
