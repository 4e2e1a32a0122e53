// Keeps other Python from starting while ours is paused in the middle of a statement.
import { inNextTask } from "./tasks.js";

/** @type {(() => void)[]} in the order of their coming */
const held = [];
let isPaused = false;
// Python may wake a stack that its user suspended, which then runs in a microtask that nothing can
// hold back. So each start has a task to itself, and no pause begins with such a waking under way.
let isTurnTaken = false;

function takeTurn() {
  isTurnTaken = true;
  inNextTask(() => {
    isTurnTaken = false;
    if (isPaused || !held.length) return;
    takeTurn();
    held.shift()?.();
  });
}

/**
 * Hold all else back until the promise is settled.
 * @param {Promise<unknown>} promise
 * @returns {(wake: (outcome: () => unknown) => void) => void} `outcome` gives the value, or throws
 */
export function pause(promise) {
  isPaused = true;
  const ended = Promise.allSettled([promise]).then(([settled]) => {
    isPaused = false;
    takeTurn();
    return () => {
      if (settled.status === "rejected") throw settled.reason;
      return settled.value;
    };
  });
  return (wake) => void ended.then(wake);
}

/**
 * Every step of a task, every timer and every `callPromising` enters through `promisingApply`.
 * @param {any} runtime Pyodide's Emscripten module
 */
function guardEntries(runtime) {
  const apply = runtime.promisingApply;
  /** @type {(callable: number, ...rest: unknown[]) => Promise<unknown>} */
  runtime.promisingApply = (callable, ...rest) => {
    if (!isPaused && !isTurnTaken && !held.length) {
      takeTurn();
      return apply(callable, ...rest);
    }
    runtime._Py_IncRef(callable);
    return new Promise((resolve) => {
      held.push(() => {
        runtime.enterTask?.();
        resolve(apply(callable, ...rest));
      });
    }).finally(() => runtime._Py_DecRef(callable));
  };
}

/** @type {WeakMap<object, EventListener>} each listener's stand-in, which is also its own */
const standIns = new WeakMap();

/** @param {any} listener */
function standInFor(listener) {
  if (Object(listener) !== listener) return listener;
  /** @param {Event} event */
  const deliver = (event) =>
    typeof listener === "function" ? listener.call(self, event) : listener.handleEvent(event);
  /** @type {EventListener} */
  const standIn =
    standIns.get(listener) ??
    ((event) => (isPaused || held.length ? held.push(() => deliver(event)) : deliver(event)));
  standIns.set(listener, standIn).set(standIn, standIn);
  return standIn;
}

/**
 * Chromium calls a worker's listeners in the order of their adding, even those that capture. So
 * none of ours could stop a message, and each must be replaced instead.
 */
function guardMessages() {
  const { addEventListener, removeEventListener } = EventTarget.prototype;
  const native = /** @type {any} */ (Object.getOwnPropertyDescriptor(self, "onmessage"));
  let handler = self.onmessage;
  Object.defineProperty(self, "onmessage", {
    ...native,
    get: () => handler,
    set(value) {
      handler = value;
      native.set.call(self, standInFor(value));
    },
  });
  self.onmessage = handler;
  /** @type {(type: string, listener: any, options?: any) => void} */
  self.addEventListener = (type, listener, options) =>
    addEventListener.call(
      self,
      type,
      type === "message" ? standInFor(listener) : listener,
      options,
    );
  /** @type {(type: string, listener: any, options?: any) => void} */
  self.removeEventListener = (type, listener, options) => {
    for (const added of [listener, standIns.get(listener) ?? null]) {
      removeEventListener.call(self, type, added, options);
    }
  };
}

/**
 * @param {any} runtime
 * @returns {boolean} whether this is a worker, whose messages are held back too
 */
export function guard(runtime) {
  guardEntries(runtime);
  const isWorker = "DedicatedWorkerGlobalScope" in globalThis;
  if (isWorker) guardMessages();
  return isWorker;
}
