// Installs the wheel from its bytes, since micropip refuses the name that a bundler gives it.
import { read } from "#read";

/**
 * @typedef {import("pyodide").PyodideInterface} Pyodide
 * @typedef {import("./index.d.ts").BridgeApi} BridgeApi
 */

const NAME = "pyodide-tensor-bridge";
/** @type {WeakMap<Pyodide, Promise<BridgeApi>>} */
const loads = new WeakMap();

/** @type {typeof import("./index.d.ts").loadBridge} */
export async function loadBridge(pyodide) {
  if (typeof pyodide?.unpackArchive !== "function") {
    const found = Object.prototype.toString.call(pyodide).slice("[object ".length, -1);
    throw new TypeError(`loadBridge takes the result of \`await loadPyodide()\`, not ${found}.`);
  }
  const loading = loads.get(pyodide) ?? load(pyodide);
  loads.set(pyodide, loading);
  return loading.catch((error) => {
    loads.delete(pyodide);
    throw error;
  });
}

/** @param {Pyodide} pyodide */
async function load(pyodide) {
  const metadata = pyodide.pyimport("importlib.metadata");
  const [installed] = metadata.distributions.callKwargs({ name: NAME });
  const [wheel] = await Promise.all([installed ? null : readWheel(), loadNumPy(pyodide)]);
  if (wheel) {
    const extractDir = pyodide.pyimport("sysconfig").get_path("purelib");
    pyodide.unpackArchive(wheel, "wheel", { extractDir });
    pyodide.pyimport("importlib").invalidate_caches();
    // micropip lists only the packages that say where they came from.
    const record = `pyodide_tensor_bridge-${metadata.version(NAME)}.dist-info`;
    pyodide.FS.writeFile(`${extractDir}/${record}/PYODIDE_SOURCE`, "npm");
  }
  return pyodide.pyimport("bridge").js_api();
}

async function readWheel() {
  // Bundlers look for exactly this form.
  const url = new URL("./pyodide_tensor_bridge.whl", import.meta.url);
  try {
    const bytes = await read(url);
    // Many servers answer for a missing file with their index page.
    if (String.fromCharCode(...bytes.subarray(0, 2)) !== "PK") {
      throw new Error("what is there is not a wheel");
    }
    return bytes;
  } catch (cause) {
    const place = url.protocol === "data:" ? "its data: URL" : url;
    const reason = /** @type {Error} */ (cause).message;
    throw new Error(`loadBridge could not read its wheel from ${place}: ${reason}`, { cause });
  }
}

/** @param {Pyodide} pyodide */
async function loadNumPy(pyodide) {
  // Pyodide only reports a failed download, and does not throw.
  /** @type {string[]} */
  const errors = [];
  await pyodide.loadPackage("numpy", { errorCallback: (message) => errors.push(message) });
  if (!pyodide.loadedPackages.numpy) {
    throw new Error(`loadBridge could not load NumPy. ${errors.join(" ")}`);
  }
}
