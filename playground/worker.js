// Loads a Pyodide distribution with its own NumPy, adds our wheel, and runs actions.py.

/** @type {Promise<import("pyodide").PyodideAPI> | undefined} */
let booted;

/** @param {string} distribution the URL of a folder, or "" for this server's */
async function boot(distribution) {
  const folder = new URL(distribution.replace(/\/*(pyodide\.m?js)?$/, "/"), location.href);
  const { loadPyodide } = await import(new URL("pyodide.mjs", folder).href);
  const print = (/** @type {string} */ line) => postMessage({ text: `${line}\n` });
  const pyodide = await loadPyodide({ indexURL: folder.href, stdout: print, stderr: print });
  const { packages } = await (await fetch("/pyodide-lock.json")).json();
  const wheel = new URL(`/${packages["pyodide-tensor-bridge"].file_name}`, location.href).href;
  await pyodide.loadPackage(["numpy", wheel], { messageCallback() {}, errorCallback: print });
  pyodide.FS.mkdir("playground");
  for (const name of ["actions.py", "self_test.py"]) {
    pyodide.FS.writeFile(`playground/${name}`, await (await fetch(name)).text());
  }
  pyodide.runPython("from playground import actions");
  return pyodide;
}

self.onmessage = async ({ data: { action, code, distribution } }) => {
  try {
    booted ??= boot(distribution);
    const pyodide = await booted;
    pyodide.globals.set("code", code);
    postMessage({ html: await pyodide.runPythonAsync(`await actions.${action}(code)`) });
  } catch (error) {
    postMessage({ fault: String(error) });
  }
};
