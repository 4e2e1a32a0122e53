// Starts Pyodide with the wheel and the project's files, in a page or a worker.

/**
 * @typedef {import("pyodide").PyodideAPI} Pyodide
 * @typedef {object} Settings
 * @property {string[]} [packages] to load besides the wheel
 * @property {string} [wheel] the URL of another wheel than the build's
 * @property {boolean} [jspi]
 * @property {boolean} [precompiled] whether to use the bytecode of tools/precompile.py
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
  wheel = "pyodide-tensor-bridge",
  jspi = true,
  precompiled = false,
  site = origin,
  runtime = "/pyodide.mjs",
}) {
  origin = site;
  if (!jspi) {
    Reflect.deleteProperty(WebAssembly, "Suspending");
    Reflect.deleteProperty(WebAssembly, "promising");
  }
  const { loadPyodide } = await import(new URL(runtime, origin).href);
  const pyodide = await loadPyodide(
    precompiled ? { stdLibURL: new URL("/assets/bytecode/stdlib.zip", origin).href } : {},
  );
  await pyodide.loadPackage(["numpy", wheel, ...packages], {
    messageCallback() {},
    /** @param {string} message */
    errorCallback(message) {
      throw new Error(message);
    },
  });
  /** @type {(path: string, extractDir: string) => Promise<void>} */
  const unpack = async (path, extractDir) => {
    const archive = await fetch(new URL(path, origin));
    pyodide.unpackArchive(await archive.arrayBuffer(), "zip", { extractDir });
  };
  await unpack("/project.zip", "/project");
  if (precompiled) {
    await unpack("/assets/bytecode/packages.zip", "/");
    pyodide.runPython("import sys; sys.pycache_prefix = '/bytecode'");
  }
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
