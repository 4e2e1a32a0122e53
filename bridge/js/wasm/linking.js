// Makes the functions of a compiled kernel callable from C.

/**
 * @typedef {object} Emscripten
 * @property {(bytes: Uint8Array, flags: object) => Record<string, Function>} loadWebAssemblyModule
 * @property {(exported: Function) => number} addFunction
 */

/**
 * Emscripten's loader gives it the heap, which not every Pyodide exposes, and keeps nothing of it.
 * @param {Emscripten} emscripten
 * @param {string} bytes One character for each.
 * @returns {string} Each function's address, as JSON.
 */
export function link(emscripten, bytes) {
  const binary = Uint8Array.from(bytes, (character) => character.charCodeAt(0));
  const exported = emscripten.loadWebAssemblyModule(binary, { allowUndefined: true });
  return JSON.stringify(Object.values(exported).map((each) => emscripten.addFunction(each)));
}
