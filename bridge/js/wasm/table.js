// Reaches a shared library's functions through WASM's table. A slot there is what C calls a pointer.

/**
 * @typedef {Record<string, Function>} Exports
 * @typedef {object} Emscripten
 * @property {WebAssembly.Table} wasmTable
 * @property {(slot: number, found: Function) => void} setWasmTableEntry
 * @property {Record<string, WebAssembly.Global>} GOT
 * @property {{loadedLibsByName: Record<string, {exports: Exports}>}} LDSO
 * @property {{readFile: (path: string) => Uint8Array}} FS
 * @property {(bytes: Uint8Array, flags: object, path: string, scope: Exports) => Exports} loadWebAssemblyModule
 * @property {(exported: Function) => number} addFunction
 */

export class Library {
  /** @type {Map<Function, number>} */
  #pointers = new Map();
  /** @type {Map<string, WebAssembly.Module>} */
  #checkers = new Map();

  /**
   * @param {Emscripten} emscripten
   * @param {string} name Of a function that only this library has.
   */
  constructor(emscripten, name) {
    this.emscripten = emscripten;
    this.table = emscripten.wasmTable;
    const libraries = Object.values(emscripten.LDSO.loadedLibsByName);
    this.exports = libraries.find((each) => each.exports?.[name])?.exports ?? {};
  }

  /**
   * Where the library, and whoever takes this function's address, finds it. Else 0.
   * @param {string} name
   */
  slotOf(name) {
    const slot = this.emscripten.GOT[name]?.value;
    return slot > 0 && this.table.get(slot) === this.exports[name] ? slot : 0;
  }

  /**
   * @param {number} slot
   * @param {string} checker A module that imports one function, with a character for each byte.
   */
  fits(slot, checker) {
    const module =
      this.#checkers.get(checker) ??
      new WebAssembly.Module(Uint8Array.from(checker, (character) => character.charCodeAt(0)));
    this.#checkers.set(checker, module);
    try {
      return Boolean(new WebAssembly.Instance(module, { env: { function: this.table.get(slot) } }));
    } catch {
      return false;
    }
  }

  /**
   * @param {number} slot
   * @param {number[]} numbers
   */
  call(slot, ...numbers) {
    return this.table.get(slot)(...numbers) >>> 0;
  }

  /**
   * Gives a pointer to the function that was there, which needs another slot the first time.
   * @param {number} slot
   * @param {number} pointer
   */
  swap(slot, pointer) {
    const [found, wanted] = [this.table.get(slot), this.table.get(pointer)];
    this.#pointers.set(wanted, pointer);
    if (!this.#pointers.has(found)) this.#pointers.set(found, this.table.grow(1, found));
    this.emscripten.setWasmTableEntry(slot, wanted);
    return this.#pointers.get(found);
  }

  /**
   * Loads a module of the library's users again, to call what is now in these functions' slots.
   * @param {string} path
   * @param {string} entry The function whose pointer it gives. That is 0 if it uses another library.
   * @param {string[]} names
   */
  loadAgain(path, entry, ...names) {
    const { emscripten } = this;
    /** @type {Exports} */
    const scope = {};
    const flags = { nodelete: true, allowUndefined: true };
    const loaded = emscripten.loadWebAssemblyModule(
      emscripten.FS.readFile(path),
      flags,
      path,
      scope,
    );
    if (!loaded[entry] || names.some((name) => scope[name] !== this.exports[name])) return 0;
    for (const name of names) scope[name] = this.table.get(emscripten.GOT[name].value);
    return emscripten.addFunction(loaded[entry]);
  }
}
