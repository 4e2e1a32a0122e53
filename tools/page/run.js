// The page's side of tools/run.py. With `worker`, the page starts this same module as a worker.
import { boot, launch } from "./boot.js";
import { collectShaders } from "./shaders.js";

/**
 * Synchronous, so that output leaves in order and while Python is still busy.
 * @param {string} topic
 * @param {string | Uint8Array<ArrayBuffer>} body
 */
function post(topic, body) {
  // During such a request, WebKit lets a worker run finalisers in the middle of Python.
  if (!("document" in globalThis)) return self.postMessage([topic, body]);
  const request = new XMLHttpRequest();
  request.open("POST", `/${topic}`, false);
  request.send(body);
}

/** @param {string} topic */
function streamTo(topic) {
  return {
    /** @param {Uint8Array} bytes */
    write(bytes) {
      post(topic, bytes.slice());
      return bytes.length;
    },
  };
}

/** @param {unknown} error */
function fail(error) {
  post("stderr", `${/** @type {Error} */ (error)?.stack ?? error}\n`);
  post("exit", "1");
}

/** @param {{argv: string[], packages: string[], jspi: boolean, shaders: boolean}} settings */
async function run(settings) {
  // A browser outlives a tab that crashes, but this connection does not.
  fetch("/alive")
    .then((reply) => reply.text())
    .catch(() => {});
  const shaders = settings.shaders && collectShaders();
  const pyodide = await boot(settings);
  pyodide.setStdout(streamTo("stdout"));
  pyodide.setStderr(streamTo("stderr"));
  // A fatal error leaves Python's promise pending for ever.
  Reflect.get(pyodide, "_api").on_fatal = fail;
  const status = await launch(pyodide, settings.argv);
  for (const name of pyodide.FS.readdir("/output")) {
    if (!name.startsWith("."))
      post(`output/${name}`, pyodide.FS.readFile(`/output/${name}`).slice());
  }
  if (shaders) post("output/shaders.json", JSON.stringify([...shaders]));
  post("exit", String(status));
}

const settings = JSON.parse(decodeURIComponent(location.hash.slice(1) || self.name));
if (settings.worker && "document" in globalThis) {
  const worker = new Worker(import.meta.url, { type: "module", name: location.hash.slice(1) });
  worker.onmessage = ({ data }) => post(data[0], data[1]);
  worker.onerror = (event) => fail(event.message);
} else {
  run(settings).catch(fail);
}
