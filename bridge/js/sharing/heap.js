// Pyodide's memory. Growth detaches every view of it, so views are made at each use.

/** @type {{HEAPU8: Uint8Array<ArrayBuffer>, memory?: WebAssembly.Memory}} */
let emscripten;

/** @param {typeof emscripten} module */
export function attachHeap(module) {
  emscripten = module;
  let bytes = takingSignedAddresses(module.HEAPU8);
  Object.defineProperty(module, "HEAPU8", {
    get: () => bytes,
    set(grown) {
      bytes = takingSignedAddresses(grown);
    },
  });
}

/**
 * Pyodide reads a long ASCII string with `subarray`, at an address that is negative above 2 GiB.
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
function takingSignedAddresses(bytes) {
  if (bytes.length > 2 ** 31) {
    const part = bytes.subarray.bind(bytes);
    bytes.subarray = (start = 0, end = bytes.length) =>
      part(start >>> 0, end < 0 ? end >>> 0 : end);
  }
  return bytes;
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
