// Pyodide's memory. Growth detaches every view of it, so views are made at each use.

/** @type {{HEAPU8: Uint8Array<ArrayBuffer>, memory?: WebAssembly.Memory}} */
let emscripten;

/** @param {typeof emscripten} module */
export function attachHeap(module) {
  emscripten = module;
}

/** @returns {ArrayBuffer} */
export function heapBuffer() {
  return emscripten.memory?.buffer ?? emscripten.HEAPU8.buffer;
}

/**
 * Good until Python next runs.
 * @param {number} address
 * @param {number} length
 */
export function heapBytes(address, length) {
  return new Uint8Array(heapBuffer(), address, length);
}

export function heapMemory() {
  if (emscripten.memory) return emscripten.memory;
  throw new Error("This Pyodide does not expose its WebAssembly.Memory. Release 314 does.");
}
