// What `bridge.js_api()` gives to JavaScript callers.
import { heapMemory } from "./heap.js";

/**
 * @typedef {import("../bridge.d.ts").TensorView} TensorView
 * @param {(array: unknown, copy: boolean | undefined, strided: boolean, writable: boolean) => TensorView} view
 * @param {(shape: unknown, dtype: unknown) => TensorView} empty
 * @param {() => GPUDevice} device
 * @returns {import("../bridge.d.ts").BridgeApi}
 */
export function makeApi(view, empty, device) {
  return {
    view: (pyArray, options) => {
      const { copy, strided = false, writable = false } = options ?? {};
      return view(pyArray ?? undefined, copy ?? undefined, strided, writable);
    },
    empty: (shape, dtype) => empty(shape, dtype ?? "float32"),
    get device() {
      return device();
    },
    get memory() {
      return heapMemory();
    },
  };
}
