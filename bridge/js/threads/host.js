// Workers, as browsers and Node each have them.

/**
 * @typedef {object} Thread
 * @property {(message: unknown, transfer: Transferable[]) => void} postMessage
 * @property {() => unknown} terminate
 */

/** @type {Map<Function, string>} */
const urls = new Map();

/** @param {string} name */
function fromNode(name) {
  return Reflect.get(globalThis, "process")?.getBuiltinModule?.(name);
}

/** How many workers can run at once, or 0 if there are none. */
export function cores() {
  if (globalThis.Worker) return navigator.hardwareConcurrency;
  return fromNode("node:os")?.availableParallelism() ?? 0;
}

/**
 * Run a function that names nothing outside itself. It is given the port to its parent.
 * @param {(port: MessagePort) => void} main
 * @param {(message: any) => void} onMessage
 * @param {(cause: string) => void} onDeath
 * @returns {Thread}
 */
export function spawn(main, onMessage, onDeath) {
  if (!globalThis.Worker) {
    const { Worker } = fromNode("node:worker_threads");
    const source = `(${main})(process.getBuiltinModule("node:worker_threads").parentPort)`;
    const worker = new Worker(source, { eval: true }).on("message", onMessage);
    worker.on("error", (/** @type {Error} */ error) => onDeath(String(error)));
    worker.on("exit", () => onDeath("it exited")).unref();
    return worker;
  }
  let url = urls.get(main);
  url ??= URL.createObjectURL(new Blob([`(${main})(self)`], { type: "text/javascript" }));
  urls.set(main, url);
  const worker = new Worker(url, { name: "bridge" });
  worker.onmessage = ({ data }) => onMessage(data);
  worker.onmessageerror = () => onDeath("its message could not be read");
  worker.onerror = (event) => {
    event.preventDefault();
    onDeath(event.message || "the page's Content-Security-Policy may lack worker-src blob:");
  };
  return worker;
}

/**
 * A timer that does not keep Node alive.
 * @param {() => void} callback
 * @param {number} milliseconds
 */
export function inBackground(callback, milliseconds) {
  const timer = setTimeout(callback, milliseconds);
  Object(timer).unref?.();
  return timer;
}
