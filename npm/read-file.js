// Node's `fetch` does not take file: URLs.
// @ts-expect-error The project is checked against the types of browsers.
import { readFile } from "node:fs/promises";

/** @param {URL} url */
export async function read(url) {
  // Pyodide refuses a Buffer.
  return new Uint8Array(await readFile(url));
}
