// Loads a Pyodide distribution with its own NumPy, adds our wheel, and runs playground/actions.py.
import { draw, flushWhileBusy, plot, print, progress, tell } from "./telling.js";

/** @typedef {import("pyodide").PyodideAPI} Pyodide */

/** @returns {Promise<VideoFrame>} */
function nextFrame() {
  const { port1, port2 } = new MessageChannel();
  postMessage({ kind: "camera", content: port2 }, { transfer: [port2] });
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      (data instanceof Error ? reject : resolve)(data);
    };
  });
}

/** What playground/page.py calls. */
const page = { draw, nextFrame, plot, progress };

/**
 * @template T
 * @param {string} what
 * @param {() => Promise<T>} step
 */
async function loading(what, step) {
  tell("loading", what);
  try {
    return await step();
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    throw new Error(`${what} could not be loaded. ${cause}`);
  }
}

/**
 * @template T
 * @param {URL} url
 * @param {(response: Response) => Promise<T>} read
 */
function fetched(url, read) {
  return loading(url.href, async () => {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`The server answered ${response.status}.`);
    return read(response);
  });
}

/**
 * Pyodide only logs it when a package fails to load.
 * @param {(options: {messageCallback(): void, errorCallback(text: string): void}) => Promise<unknown>} load
 */
async function strictly(load) {
  /** @type {string[]} */
  const errors = [];
  await load({ messageCallback() {}, errorCallback: (text) => errors.push(text) });
  if (errors.length) throw new Error(errors.join(" "));
}

/** @param {string} distribution the URL of a folder, or "" for this site's */
async function boot(distribution) {
  const own = new URL("pyodide/", location.href);
  const folder = new URL((distribution || own.href).replace(/\/*(pyodide\.m?js)?$/, "/"), own);
  const script = new URL("pyodide.mjs", folder).href;
  const { loadPyodide } = await loading(script, () => import(script));
  // Without one of these, `loadPyodide` would wait for ever or fail without naming it.
  await fetched(new URL("pyodide.asm.wasm", folder), WebAssembly.compileStreaming);
  await fetched(new URL("python_stdlib.zip", folder), (response) => response.blob());
  await fetched(new URL("pyodide-lock.json", folder), (response) => response.json());
  /** @type {Pyodide} */
  const pyodide = await loading("Pyodide", () => loadPyodide({ indexURL: folder.href }));
  const lock = await fetched(new URL("pyodide-lock.json", own), (response) => response.json());
  const wheel = new URL(lock.packages["pyodide-tensor-bridge"].file_name, own).href;
  for (const name of ["numpy", wheel]) {
    await loading(name, () => strictly((options) => pyodide.loadPackage(name, options)));
  }
  const code = await fetched(new URL("python.zip", location.href), (zip) => zip.arrayBuffer());
  pyodide.unpackArchive(code, "zip", { extractDir: "/opt" });
  pyodide.registerJsModule("_page", page);
  await loading("bridge", () =>
    pyodide.runPythonAsync("import sys; sys.path.append('/opt'); from playground import actions"),
  );
  for (const redirect of [pyodide.setStdout, pyodide.setStderr]) {
    const decoder = new TextDecoder();
    redirect({
      write(/** @type {Uint8Array} */ bytes) {
        print(decoder.decode(bytes, { stream: true }));
        return bytes.length;
      },
    });
  }
  flushWhileBusy(pyodide);
  // A fatal error leaves Python's promise pending for ever.
  Reflect.get(pyodide, "_api").on_fatal = (/** @type {unknown} */ error) =>
    tell("fault", `Python crashed. ${error}`);
  tell("ready");
  return pyodide;
}

/** @type {Promise<Pyodide>} */
let booted;

self.onmessage = async ({ data: { distribution, action, code } }) => {
  try {
    booted ??= boot(distribution);
    const pyodide = await booted;
    if (!action) return;
    await loading("the packages that the code imports", () =>
      strictly((options) => pyodide.loadPackagesFromImports(code, options)),
    );
    tell("ready");
    const locals = pyodide.toPy({ action, code });
    tell(
      "outcome",
      await pyodide.runPythonAsync("await actions.perform(action, code)", { locals }),
    );
    locals.destroy();
  } catch (error) {
    tell("fault", error instanceof Error ? error.message : String(error));
  }
};
