/** The types that JavaScript sees of pyodide-tensor-bridge. */

export type DType =
  | "bool"
  | "int8"
  | "uint8"
  | "int16"
  | "uint16"
  | "int32"
  | "uint32"
  | "int64"
  | "uint64"
  | "float16"
  | "float32"
  | "float64"
  | "complex64"
  | "complex128";

/**
 * bool is a Uint8Array, and a complex number is two neighbouring floats. float16 is a
 * Float16Array where that exists, and otherwise a Uint16Array of the bits.
 */
export type TypedArray =
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Float16Array
  | Float32Array
  | Float64Array;

/** A tensor that owns its bytes, and so can be posted. `bridge.from_js` takes it back. */
export interface TensorMessage {
  data: TypedArray;
  shape: number[];
  dtype: DType;
}

/** A Python array's own memory. */
export interface TensorView extends Disposable {
  /**
   * A getter. What it returns is good until the next `await` or call into Python, since either
   * may grow the heap; then read it again. It throws after `release()`.
   */
  readonly data: TypedArray;
  readonly shape: readonly number[];
  /** Element `[i, j]` is element `offset + i * strides[0] + j * strides[1]` of `data`. */
  readonly strides: readonly number[];
  readonly offset: number;
  readonly dtype: DType;
  /** Do not write to such a view. JavaScript cannot enforce this, but a copy's release throws. */
  readonly readonly: boolean;
  /** Let go of the array, and write back the changes to a copy. Releasing twice is harmless. */
  release(): void;
  /**
   * Grey, RGB or RGBA values as an image: uint8, bool, or floats from 0 to 1. RGBA uint8 in C order
   * is not copied, and that image is good for as long as `data`.
   */
  toImageData(): ImageData;
  /** Copy the elements out. Transfer `data.buffer` when posting it. */
  toMessage(): TensorMessage;
  /** Post `toMessage()`, so that only the array's own bytes travel. */
  postTo(target: {
    postMessage(message: unknown, options: StructuredSerializeOptions): void;
  }): void;
}

/** WebGPU's own type, where the project has its declarations. */
type WebGpu<Name extends string> =
  typeof globalThis extends Record<Name, { prototype: infer Type }> ? Type : unknown;

/** What a `js_kernel` with `device="gpu"` gets for an array, and may return. */
export interface GpuView {
  /** The elements in C order from its start. It may be longer than they are. */
  readonly buffer: WebGpu<"GPUBuffer">;
  readonly device: WebGpu<"GPUDevice">;
  readonly shape: readonly number[];
  readonly dtype: DType;
}

/** As for `bridge.share` in Python. */
export interface ViewOptions {
  copy?: boolean;
  strided?: boolean;
  writable?: boolean;
}

/** What `bridge.js_api()` returns. */
export interface BridgeApi {
  /** Share a Python array, given as its PyProxy. The proxy may be destroyed afterwards. */
  view(pyArray: unknown, options?: ViewOptions): TensorView;
  /** Allocate an array in the heap. `bridge.from_js` turns it into an ndarray with no copy. */
  empty(shape: number | readonly number[], dtype?: DType): TensorView;
  /** The GPUDevice in use. It throws until that has started, as by `await bridge.ready()`. */
  readonly device: WebGpu<"GPUDevice">;
  /** Pyodide's memory, for a WebAssembly module to import. */
  readonly memory: WebAssembly.Memory;
}
