// The workers. They do one job at a time, and all end when one fails or when none has had work.
import { inBackground, spawn } from "./host.js";
import { Job } from "./job.js";
import { serve } from "./worker.js";

/**
 * @typedef {object} Hand a worker
 * @property {import("./host.js").Thread} thread
 * @property {boolean} isReady
 * @property {import("./job.js").Tile[]} tiles under way
 * @property {ArrayBuffer[]} parcels kept, since fresh memory is slow to touch
 * @property {number} silence in milliseconds
 */

// A memory cannot shrink, so only a worker's end gives it back.
const IDLE_MS = 5000;
// A browser does not say when it has killed a worker. Silence is counted in ticks and not by the
// clock, because replies cannot arrive while Python is busy.
const [TICK_MS, PATIENCE_MS, LEAST_FLOPS_PER_MS] = [250, 5000, 1e5];
// The second tile waits in the worker's queue.
const TILES_UNDER_WAY = 2;

export class Pool {
  whyUnstartable = "";
  /** @type {Hand[]} */
  #hands = [];
  /** @type {Job[]} the first is running */
  #jobs = [];
  /** @type {WebAssembly.Module | undefined} */
  #module;
  #code;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {Uint8Array<ArrayBuffer>} code */
  constructor(code) {
    this.#code = code;
  }

  get size() {
    return this.#hands.length;
  }

  get running() {
    return this.size > 0 && this.#hands.every((hand) => hand.isReady);
  }

  /**
   * Have at least this many workers, without waiting for them.
   * @param {number} count
   */
  start(count) {
    try {
      this.#module ??= new WebAssembly.Module(this.#code);
      while (this.size < count) this.#hands.push(this.#hire());
    } catch (error) {
      return this.#failToStart(String(error));
    }
    this.#setTimer();
  }

  /**
   * @param {string} shares as JSON
   * @param {number} most
   * @param {number[]} stacks
   */
  submit(shares, most, ...stacks) {
    const job = new Job(JSON.parse(shares), stacks, most);
    if (this.#jobs.push(job) === 1) this.#begin();
    return job;
  }

  /** @param {Job} job */
  cancel(job) {
    if (job !== this.#jobs[0]) {
      this.#jobs = this.#jobs.filter((other) => other !== job);
      return;
    }
    this.#dismiss();
    this.#finish();
  }

  #hire() {
    /** @type {Hand} */
    const hand = {
      thread: spawn(
        serve,
        (reply) => this.#hands.includes(hand) && this.#hear(hand, reply),
        (error) => this.#hands.includes(hand) && this.#hear(hand, { error }),
      ),
      isReady: false,
      tiles: [],
      parcels: [],
      silence: 0,
    };
    hand.thread.postMessage(this.#module, []);
    return hand;
  }

  #dismiss(kept = 0) {
    for (const hand of this.#hands.splice(kept)) hand.thread.terminate();
  }

  #begin() {
    const [job] = this.#jobs;
    if (!job) return this.#setTimer();
    this.#dismiss(job.most);
    for (const hand of this.#hands) hand.silence = 0;
    this.start(job.shares.length);
    this.#feed();
  }

  /** @param {import("./job.js").Failure} [failure] */
  #finish(failure) {
    this.#jobs.shift()?.end(failure);
    this.#begin();
  }

  /** All get their first tile before any gets its second. */
  #feed() {
    const [job] = this.#jobs;
    try {
      for (let turn = 0; job && turn < TILES_UNDER_WAY; turn++) {
        for (const [number, hand] of this.#hands.entries()) {
          const tile = hand.isReady && hand.tiles.length === turn && job.nextFor(number, !turn);
          if (!tile) continue;
          const order = job.order(number, tile, (bytes) => parcelFor(hand, bytes));
          hand.tiles.push(tile);
          hand.thread.postMessage(order, [order.parcel]);
        }
      }
    } catch (error) {
      this.#fail(String(error), error instanceof RangeError);
    }
  }

  /**
   * @param {Hand} hand
   * @param {import("./worker.js").Reply} reply
   */
  #hear(hand, { parcel, rounding = 0, error, isMemory }) {
    if (error) return hand.isReady ? this.#fail(error, isMemory) : this.#failToStart(error);
    const [job, tile] = [this.#jobs[0], hand.tiles.shift()];
    hand.isReady = true;
    hand.silence = 0;
    this.whyUnstartable = "";
    if (tile && parcel) {
      job.receive(tile, parcel, rounding);
      hand.parcels.push(parcel);
    }
    if (job?.tilesLeft === 0) this.#finish();
    else this.#feed();
  }

  /** @param {string} cause */
  #fail(cause, isMemory = false) {
    this.#dismiss();
    const code = isMemory ? "out-of-memory" : "worker-failed";
    this.#finish({ code, detail: `A worker ${isMemory ? "had no memory" : "failed"}: ${cause}.` });
  }

  /** @param {string} cause */
  #failToStart(cause) {
    this.whyUnstartable = `A worker could not start: ${cause}.`;
    this.#dismiss();
    this.#finish({ code: "no-threads", detail: this.whyUnstartable });
  }

  #setTimer() {
    clearTimeout(this.#timer);
    this.#timer = this.#jobs.length
      ? setTimeout(() => this.#tick(), TICK_MS)
      : inBackground(() => this.#dismiss(), IDLE_MS);
  }

  #tick() {
    for (const hand of this.#hands) {
      if (hand.isReady && !hand.tiles.length) continue;
      hand.silence += TICK_MS;
      const patience = PATIENCE_MS + (hand.tiles[0]?.flops ?? 0) / LEAST_FLOPS_PER_MS;
      if (hand.silence > patience) return this.#fail("it stopped answering");
    }
    this.#setTimer();
  }
}

/**
 * The smallest that is large enough.
 * @param {Hand} hand
 * @param {number} bytes
 */
function parcelFor({ parcels }, bytes) {
  parcels.sort((x, y) => x.byteLength - y.byteLength);
  const fitting = parcels.findIndex((parcel) => parcel.byteLength >= bytes);
  const [taken] = parcels.splice(Math.max(fitting, 0), 1);
  return fitting < 0 ? new ArrayBuffer(bytes) : taken;
}
