// Carries out, in order, the commands that bridge/gpu/queue.py sends.

import { heapBytes } from "../sharing/heap.js";
import { Batch } from "./batch.js";
import { Ledger } from "./ledger.js";
import { checkDevice, firstFailure, Slot, SOUND } from "./slots.js";

/**
 * @typedef {import("./device.js").Gpu} Gpu
 * @typedef {import("./device.js").Failure} Failure
 * @typedef {import("./slots.js").Verdict} Verdict
 * @typedef {object} Run
 * @property {number} kernel
 * @property {number[]} reads slots, bound first
 * @property {[slot: number, bytes: number][]} writes allocated at their first write
 * @property {number[]} parameters
 * @property {number[]} grid
 * @property {number} seconds an estimate, or 0
 * @typedef {{flag: number, slot: number, failure: Failure}} Guard fails `slot` if `flag` is set
 * @typedef {Run | Guard | number | (() => void)} Command a number frees that slot
 * @typedef {[slot: number, start: number, bytes: number, address: number]} Part
 */

export class Stream {
  /** @param {Gpu} gpu */
  constructor(gpu) {
    this.gpu = gpu;
    /** @type {Map<number, Slot>} */
    this.slots = new Map();
    /** @type {WeakMap<GPUBuffer, number>} the slots whose buffers others hold */
    this.exposed = new WeakMap();
    /** @type {Command[]} held up by a busy GPU, or by a shader that is still compiling */
    this.waiting = [];
    this.paused = false;
    this.ledger = new Ledger(gpu);
    /** What went wrong since the last read. */
    this.unreported = SOUND;
  }

  /** @param {number} number */
  slot(number) {
    const slot = this.slots.get(number);
    if (!slot) throw new Error(`GPU buffer ${number} was never written.`);
    return slot;
  }

  /**
   * @param {number} number
   * @param {number} bytes
   * @param {GPUBuffer} [borrowed]
   */
  open(number, bytes, borrowed) {
    const slot = new Slot(this.gpu, bytes, borrowed);
    this.slots.set(number, slot);
    return slot;
  }

  /**
   * @param {Slot[]} slots
   * @param {Verdict} verdict
   */
  judge(slots, verdict) {
    for (const slot of slots) slot.dependOn(verdict);
    this.report(verdict);
  }

  /**
   * Have the next read fail if this does.
   * @param {Verdict} verdict
   */
  report(verdict) {
    this.unreported = firstFailure([this.unreported, verdict]);
  }

  /**
   * The heap has been read when this returns. No waiting command can use a buffer that is in the
   * pool, so this need not wait its turn.
   * @param {number} number
   * @param {number} address
   * @param {number} bytes
   * @param {GPUBuffer} [borrowed]
   */
  upload(number, address, bytes, borrowed) {
    const verdict = this.gpu.watch(() => {
      const { buffer } = this.open(number, bytes, borrowed);
      this.gpu.uploader.upload(buffer, heapBytes(address, bytes));
    });
    this.judge([this.slot(number)], verdict);
  }

  /**
   * @param {number} number
   * @param {GPUBuffer} buffer
   * @param {number} bytes
   * @param {boolean} derived whether a library may have computed it from work of ours that failed
   */
  borrow(number, buffer, bytes, derived) {
    this.exposed.set(buffer, number);
    const checked = checkDevice(this.gpu, buffer);
    const verdict = derived ? firstFailure([this.unreported, checked]) : checked;
    this.judge([this.open(number, bytes, buffer)], verdict);
  }

  /** @param {number} number */
  lend(number) {
    const slot = this.slot(number);
    if (slot.tenure === "pooled") slot.tenure = "lent";
    this.exposed.set(slot.buffer, number);
    return slot.buffer;
  }

  /**
   * @param {string} commands as JSON
   * @param {boolean} now submit everything before returning, even if that stalls the page
   */
  push(commands, now) {
    for (const command of JSON.parse(commands)) this.waiting.push(command);
    this.advance(now);
  }

  /** @param {boolean} now */
  advance(now) {
    const { gpu } = this;
    let batch = new Batch(this.slots);
    const submit = () => {
      if (batch.steps.length) this.submit(batch.steps);
      batch = new Batch(this.slots);
    };
    let taken = 0;
    for (const command of this.waiting) {
      if (typeof command === "number") {
        batch.add(command);
      } else if (typeof command === "function" || "flag" in command) {
        submit();
        if (typeof command === "function") command();
        else this.guard(command);
      } else {
        const kernel = gpu.pipelines.defined[command.kernel];
        const obstacle = kernel.settled ? gpu.pacer.obstacle : kernel.failure;
        if (obstacle && !now) {
          if (!this.paused) this.pauseFor(obstacle);
          break;
        }
        // One invalid pipeline voids its whole submit, so an unproven one goes alone.
        if (!kernel.settled) {
          submit();
          kernel.compileNow();
        }
        batch.add(command);
        gpu.pacer.addWork(command.seconds);
        if (!kernel.settled || gpu.pacer.isSubmitDue(batch.growth)) submit();
      }
      taken++;
    }
    submit();
    this.waiting.splice(0, taken);
  }

  /** @param {Promise<unknown>} event */
  async pauseFor(event) {
    this.paused = true;
    await Promise.race([event, this.gpu.whenLost]);
    this.paused = false;
    this.advance(Boolean(this.gpu.lost));
  }

  /** @param {import("./batch.js").Step[]} commands */
  submit(commands) {
    const { gpu } = this;
    /** @type {{used: Slot[], written: Slot[], compiled: Verdict}[]} */
    const steps = [];
    /** @type {GPUBuffer[]} */
    const spent = [];
    const submitted = gpu.watch(() => {
      const dispatches = [];
      for (const command of commands) {
        if (typeof command === "number") {
          this.free(command, spent);
          continue;
        }
        const { pipeline, failure } = gpu.pipelines.defined[command.kernel];
        const written = command.writes.map(
          ([n, bytes]) => this.slots.get(n) ?? this.open(n, bytes),
        );
        const used = [...command.reads.map((number) => this.slot(number)), ...written];
        steps.push({ used, written, compiled: failure });
        if (!pipeline || used.some((slot) => slot.failed)) continue;
        const buffers = used.map(({ buffer, size }) => ({ buffer, size }));
        dispatches.push({ pipeline, buffers, parameters: command.parameters, grid: command.grid });
      }
      gpu.pipelines.submit(dispatches);
    });
    for (const { used, written, compiled } of steps) {
      const verdict = firstFailure([...used.map((slot) => slot.verdict), compiled, submitted]);
      this.judge(written, verdict);
    }
    gpu.pacer.submitted();
    for (const buffer of spent) gpu.pool.discard(buffer);
    gpu.pool.shrinkToLimit();
  }

  /**
   * @param {number} number
   * @param {GPUBuffer[]} spent receives a buffer that is to be destroyed after the submit
   */
  free(number, spent) {
    const slot = this.slots.get(number);
    if (!slot) return;
    this.slots.delete(number);
    if (this.exposed.get(slot.buffer) === number) this.exposed.delete(slot.buffer);
    if (slot.reusable) this.gpu.pool.give(slot.buffer);
    else if (slot.tenure !== "borrowed") spent.push(slot.buffer);
  }

  /** @param {Guard} guard */
  guard({ flag, slot, failure }) {
    const { gpu } = this;
    const [guarded, checked] = [this.slot(slot), this.slot(flag)];
    let verdict = SOUND;
    const copying = gpu.watch(() => {
      verdict = this.ledger.enter(checked.buffer).then(
        (set) => (set ? failure : null),
        (error) => gpu.explain(error),
      );
    });
    this.judge([guarded], firstFailure([guarded.verdict, checked.verdict, copying, verdict]));
  }

  /**
   * @param {Part[]} parts
   * @param {boolean} steady as for `Downloader.begin`
   * @param {Verdict} also
   * @param {import("./transfers.js").Sink} sink
   * @returns {Verdict}
   */
  async fetch(parts, steady, also, sink) {
    const { gpu } = this;
    const slots = parts.map(([number]) => this.slot(number));
    const spans = parts.map(([, start, length, address], index) => {
      return { buffer: slots[index].buffer, start, length, address };
    });
    /** @type {ReturnType<typeof gpu.downloader.begin>} */
    let finish = async () => {};
    const copying = gpu.watch(() => {
      finish = gpu.downloader.begin(spans, steady);
    });
    const earlier = await firstFailure([...slots.map((slot) => slot.verdict), also]);
    const mapping = await finish(earlier ? () => false : sink).then(
      () => null,
      (error) => earlier ?? gpu.explain(error),
    );
    // This comes only after all the copies, so waiting for it first would undo their pipelining.
    const failure = earlier ?? (await copying) ?? mapping;
    if (failure) gpu.trim();
    else gpu.watch(() => gpu.uploader.restock());
    gpu.pool.shrinkToLimit();
    return failure;
  }

  /**
   * Copy parts to the heap, as they are after the commands so far.
   * @param {string} parts as JSON
   * @param {boolean} steady whether they are neither written nor freed until the read is over
   * @returns {{finished: Promise<string>, abandon(): void}} `finished` gives a Failure as JSON, or
   *   "" for success. Nothing is written to the heap after `abandon`.
   */
  read(parts, steady) {
    let wanted = true;
    /** @type {import("./transfers.js").Sink} */
    const sink = (address, bytes) => {
      if (wanted) heapBytes(address, bytes.length).set(bytes);
      return wanted;
    };
    const finished = new Promise((resolve) => {
      this.waiting.push(() => {
        resolve(this.gpu.hurry(this.fetch(JSON.parse(parts), steady, this.unreported, sink)));
        this.unreported = SOUND;
      });
    });
    this.advance(false);
    return {
      finished: finished.then((failure) => (failure ? JSON.stringify(failure) : "")),
      abandon() {
        wanted = false;
      },
    };
  }

  /** Free every slot, and drop the work that has not been submitted. */
  close() {
    this.waiting = [];
    this.submit([...this.slots.keys()]);
  }
}
