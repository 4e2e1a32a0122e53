// The worker's messages to the page.
import { MAX_OUTPUT } from "./limits.js";

const MESSAGES_PER_MS = 0.05;

/**
 * One kind of output. It goes as it comes, but a flood is gathered up, or the page would not
 * answer Stop, and its queue would fill the memory.
 * @template T
 */
class Outlet {
  /** @type {T | undefined} */
  #gathered;
  #send;
  #burst;
  #allowance;
  #checked = 0;

  /**
   * @param {number} burst how many messages may go at once
   * @param {(gathered: T) => void} send
   */
  constructor(burst, send) {
    this.#send = send;
    this.#burst = this.#allowance = burst;
  }

  /** @param {(gathered: T | undefined) => T} join */
  add(join) {
    this.#gathered = join(this.#gathered);
    if (!this.offer()) flushSoon();
  }

  /** @returns {boolean} whether nothing is left to send */
  offer() {
    const now = performance.now();
    const earned = (now - this.#checked) * MESSAGES_PER_MS;
    [this.#allowance, this.#checked] = [Math.min(this.#burst, this.#allowance + earned), now];
    if (this.#allowance >= 1) this.flush();
    return this.#gathered === undefined;
  }

  flush() {
    if (this.#gathered === undefined) return;
    this.#send(this.#gathered);
    this.#gathered = undefined;
    this.#allowance--;
  }
}

/** @type {(kind: string, content: unknown, transfer?: Transferable[]) => void} */
const post = (kind, content, transfer = []) => postMessage({ kind, content }, { transfer });

/** @type {Outlet<string>} */
const texts = new Outlet(2000, (text) => post("text", text));
/** @type {Outlet<(string | number)[]>} */
const points = new Outlet(2000, (flat) => post("points", flat));
/** @type {Outlet<string>} */
const statuses = new Outlet(100, (status) => post("progress", status));
/** @type {Outlet<OffscreenCanvas>} */
const pictures = new Outlet(8, (canvas) => {
  const bitmap = canvas.transferToImageBitmap();
  post("picture", bitmap, [bitmap]);
});
const OUTLETS = [texts, points, statuses, pictures];
let isDue = false;
/** @type {(buffer: any) => void} */
let setInterruptBuffer = () => {};

// No timer fires while Python is busy, and Stop would lose what is gathered. But Python does poll
// its interrupt buffer, so this stands in for one until that is sent.
const POLLED = {
  get 0() {
    offerAll();
    return 0;
  },
  set 0(_) {},
};

/** @param {import("pyodide").PyodideAPI} pyodide */
export function flushWhileBusy(pyodide) {
  setInterruptBuffer = pyodide.setInterruptBuffer;
}

function offerAll() {
  const isEmpty = OUTLETS.map((outlet) => outlet.offer()).every(Boolean);
  if (isEmpty) setInterruptBuffer(undefined);
  return isEmpty;
}

function flushSoon() {
  setInterruptBuffer(POLLED);
  if (isDue) return;
  isDue = true;
  setTimeout(() => {
    isDue = false;
    if (!offerAll()) flushSoon();
  }, 1 / MESSAGES_PER_MS);
}

/** @param {string} text */
export function print(text) {
  texts.add((earlier = "") => {
    const all = earlier + text;
    // Still too long for the page, which will say that some was dropped.
    return all.length > 4 * MAX_OUTPUT ? all.slice(-3 * MAX_OUTPUT) : all;
  });
}

/** @param {[name: string, x: number, y: number]} point */
export function plot(...point) {
  points.add((flat = []) => {
    flat.push(...point);
    return flat;
  });
}

/** @param {string} status */
export function progress(status) {
  statuses.add(() => status);
}

/** @param {ImageData | OffscreenCanvas} image copied, since posting one on the heap would clone that */
export function draw(image) {
  const { width, height } = image;
  pictures.add((canvas) => {
    if (canvas?.width !== width || canvas.height !== height) {
      canvas = new OffscreenCanvas(width, height);
    }
    // In memory: a loop could queue work for the GPU faster than that does it.
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    pen?.reset();
    if (image instanceof ImageData) pen?.putImageData(image, 0, 0);
    else pen?.drawImage(image, 0, 0);
    return canvas;
  });
}

/**
 * @param {string} kind
 * @param {unknown} [content]
 */
export function tell(kind, content) {
  for (const outlet of OUTLETS) outlet.flush();
  post(kind, content);
}
