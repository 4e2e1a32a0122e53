// Promises and turns of the event loop, as bridge/core/waiting.py needs them.

/** @type {(() => void)[]} */
const due = [];
/** @type {MessagePort | undefined} */
let port;

/**
 * Call it once the running task and its microtasks are over. A timer would take 4 ms or more.
 * @param {() => void} callback
 */
export function inNextTask(callback) {
  // A port would keep Node alive.
  const immediately = Reflect.get(globalThis, "setImmediate");
  if (immediately) return void immediately(callback);
  if (!port) {
    const channel = new MessageChannel();
    channel.port1.onmessage = () => due.shift()?.();
    port = channel.port2;
  }
  due.push(callback);
  port.postMessage(0);
}

export function nextTask() {
  return { result: new Promise((resolve) => inNextTask(() => resolve(undefined))) };
}

/**
 * Pyodide leaves a promise as it is if that is a property, and not itself the result.
 * @param {any} owner
 * @param {string} method
 * @param {unknown[]} args
 */
export function call(owner, method, ...args) {
  return { result: owner[method](...args) };
}
