// Starts Pyodide with the wheel and the project's files, in a page or a worker.

/**
 * @typedef {import("pyodide").PyodideAPI} Pyodide
 * @typedef {object} Settings
 * @property {string[]} [packages] to load besides the wheel
 * @property {boolean} [jspi]
 * @property {string} [site] the server, if this module did not come from it
 * @property {string} [runtime] the URL of pyodide.mjs
 */

let origin = import.meta.url;

/**
 * @param {Settings} settings
 * @returns {Promise<Pyodide>}
 */
export async function boot({
  packages = [],
  jspi = true,
  site = origin,
  runtime = "/pyodide.mjs",
}) {
  origin = site;
  if (!jspi) {
    Reflect.deleteProperty(WebAssembly, "Suspending");
    Reflect.deleteProperty(WebAssembly, "promising");
  }
  const { loadPyodide } = await import(new URL(runtime, origin).href);
  const pyodide = await loadPyodide();
  await pyodide.loadPackage(["pyodide-tensor-bridge", ...packages], {
    messageCallback() {},
    /** @param {string} message */
    errorCallback(message) {
      throw new Error(message);
    },
  });
  const project = await fetch(new URL("/project.zip", origin));
  pyodide.unpackArchive(await project.arrayBuffer(), "zip", { extractDir: "/project" });
  pyodide.FS.mkdir("/output");
  pyodide.FS.chdir("/project");
  pyodide.runPython("import sys; sys.path.insert(0, '/project')");
  Object.assign(globalThis, { pyodide, site: new URL(origin).origin });
  return pyodide;
}

/**
 * Run a Python file or pytest, as launch.py describes.
 * @param {Pyodide} pyodide
 * @param {string[]} argv
 * @returns {Promise<number>} the exit status
 */
export async function launch(pyodide, argv) {
  if (argv[0] === "pytest") {
    await pyodide.loadPackage(["pytest", "hypothesis"], { messageCallback() {} });
  }
  const source = await (await fetch(new URL("/page/launch.py", origin))).text();
  const globals = pyodide.toPy({ argv });
  return pyodide.runPythonAsync(`${source}\nawait launch(argv)`, {
    globals,
    filename: "launch.py",
  });
}
