// Carries out, in order, the commands that bridge/devices/webgpu/queue.py sends.

import { heapBytes } from "../sharing/heap.js";
import { Batch } from "./batch.js";
import { MAX_DISPATCHES } from "./pipelines.js";
import { bufferAt, filled, Programs } from "./programs.js";
import { checkDevice, Slot } from "./slots.js";
import { firstFailure, SOUND } from "./verdicts.js";

/**
 * @typedef {import("./device.js").Gpu} Gpu
 * @typedef {import("../pictures/picture.js").Picture} Picture
 * @typedef {import("./verdicts.js").Verdict} Verdict
 * @typedef {import("./programs.js").Step} Step
 * @typedef {[slot: number, start: number, bytes: number, address: number]} Part
 */

// Python may go on for long without yielding. Past these bounds, what waits is submitted unpaced.
const [MAX_WAITING_STEPS, MAX_HELD_BYTES, MAX_HELD_UPLOADS] = [2 ** 16, 2 ** 26, 4];

export class Stream {
  /**
   * @param {Gpu} gpu
   * @param {boolean} isPrivate whether it serves one product, whose buffers nobody else touches
   */
  constructor(gpu, isPrivate) {
    this.gpu = gpu;
    this.isPrivate = isPrivate;
    /** Of the buffers that Python has dropped, and that waiting commands still need. */
    this.heldBytes = 0;
    /** @type {Map<number, Slot>} */
    this.slots = new Map();
    /** @type {WeakMap<GPUBuffer, number>} the slots whose buffers others hold */
    this.exposed = new WeakMap();
    /** @type {(Step | (() => void))[]} held up by a busy GPU, or by a shader that is still compiling */
    this.waiting = [];
    this.paused = false;
    this.programs = new Programs();
    /** What went wrong since the last read. */
    this.unreported = SOUND;
    this.lastReported = SOUND;
    /** @type {{failure?: Awaited<Verdict>}} what `follow` has since learnt of that */
    this.news = {};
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
    for (const slot of slots) slot.verdict = verdict;
    this.report(verdict);
  }

  /**
   * Have the next read fail if this does.
   * @param {Verdict} verdict
   */
  report(verdict) {
    if (verdict !== this.lastReported) this.unreported = firstFailure([this.unreported, verdict]);
    this.lastReported = verdict;
  }

  /** @returns {Verdict} */
  takeUnreported() {
    const { unreported } = this;
    this.unreported = this.lastReported = SOUND;
    this.news = {};
    return unreported;
  }

  /** A program that never reads, such as one that only draws, must still hear of failures. */
  follow() {
    const { news } = this;
    this.unreported.then((failure) => Object.assign(news, failure && { failure }));
  }

  /** @returns {string} a Failure as JSON, or "" if none is known yet */
  takeNews() {
    const { failure } = this.news;
    if (failure) this.takeUnreported();
    return failure ? JSON.stringify(failure) : "";
  }

  /**
   * No waiting command can use a buffer that is in the pool, so this need not wait its turn.
   * @param {number} number
   * @param {number} bytes
   * @param {(buffer: GPUBuffer) => void} write
   * @param {GPUBuffer} [borrowed]
   */
  fill(number, bytes, write, borrowed) {
    const bound = Math.max(MAX_HELD_BYTES, MAX_HELD_UPLOADS * bytes);
    if (this.heldBytes > bound && !this.isPrivate) this.advance(true);
    const verdict = this.gpu.watch(() => write(this.open(number, bytes, borrowed).buffer));
    this.judge([this.slot(number)], this.trimmingOnFailure(verdict));
  }

  /**
   * The heap has been read when this returns.
   * @type {(number: number, address: number, bytes: number, borrowed?: GPUBuffer) => void}
   */
  upload(number, address, bytes, borrowed) {
    const { uploader } = this.gpu;
    this.fill(number, bytes, (to) => uploader.upload(to, heapBytes(address, bytes)), borrowed);
  }

  /** @type {(number: number, picture: Picture, bytesPerRow: number) => void} */
  uploadPicture(number, picture, bytesPerRow) {
    const { pictures } = this.gpu;
    const bytes = bytesPerRow * picture.height;
    this.fill(number, bytes, (to) => pictures.copyIn(picture, to, bytesPerRow));
  }

  /**
   * All work on the slot must have been submitted.
   * @type {(number: number, pen: CanvasRenderingContext2D, bytesPerRow: number) => void}
   */
  draw(number, pen, bytesPerRow) {
    const { buffer, verdict } = this.slot(number);
    this.report(verdict);
    this.report(this.gpu.watch(() => this.gpu.pictures.draw(pen, buffer, bytesPerRow)));
    this.follow();
  }

  /**
   * A buffer that failed to allocate may be back in the pool before that is known.
   * @param {Verdict} verdict
   */
  trimmingOnFailure(verdict) {
    verdict.then((failure) => failure && this.gpu.trim());
    return verdict;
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
    for (const step of this.programs.expand(commands)) {
      this.waiting.push(step);
      // The negative numbers are those of a program's temporaries.
      const slot = typeof step === "number" && step > 0 && this.slots.get(step);
      if (slot) this.heldBytes += slot.drop();
    }
    this.advance(now || this.waiting.length > MAX_WAITING_STEPS);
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
      } else if (typeof command === "function") {
        submit();
        command();
      } else {
        const shader = gpu.pipelines.defined[command.run.shader];
        const obstacle = shader.settled ? gpu.pacer.obstacle : shader.failure;
        if (obstacle && !now) {
          if (!this.paused) this.pauseFor(obstacle);
          break;
        }
        // One invalid pipeline voids its whole submit, so an unproven one goes alone.
        if (!shader.settled) {
          submit();
          shader.compileNow();
        }
        batch.add(command);
        gpu.pacer.addWork(command.seconds);
        const isFull = batch.runs === MAX_DISPATCHES || gpu.pacer.isSubmitDue(batch.growth);
        if (isFull || !shader.settled) submit();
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

  /** @param {Step[]} steps */
  submit(steps) {
    const { gpu } = this;
    /** @type {ReturnType<Stream["bind"]>[]} */
    const bound = [];
    /** @type {GPUBuffer[]} */
    const spent = [];
    /** @type {Promise<Uint32Array> | undefined} */
    let flags;
    const submitted = gpu.watch(() => {
      const dispatches = [];
      let flagCount = 0;
      for (const step of steps) {
        if (typeof step === "number") {
          this.free(step, spent);
          continue;
        }
        const { run } = step;
        const { pipeline } = gpu.pipelines.defined[run.shader];
        const { used, flag } = bound[bound.push(this.bind(step, flagCount, spent)) - 1];
        if (run.faults.length) flagCount++;
        if (!pipeline || used.some((slot) => slot.failed)) continue;
        const bindings = run.faults.length ? [...used, gpu.ledger.flags] : used;
        dispatches.push({ step, pipeline, bindings, flag });
      }
      if (!dispatches.length) return;
      const encoder = gpu.device.createCommandEncoder();
      gpu.pipelines.encode(encoder, dispatches);
      if (flagCount) flags = gpu.ledger.collect(encoder, flagCount);
      gpu.device.queue.submit([encoder.finish()]);
    });
    this.trimmingOnFailure(submitted);
    for (const { run, sources, written, flag } of bound) {
      const verdicts = sources.map((slot) => slot.verdict);
      verdicts.push(gpu.pipelines.defined[run.shader].failure, submitted);
      if (flags && run.faults.length) verdicts.push(this.faultIn(run, flags, flag, true));
      this.judge(written, firstFailure(verdicts));
      if (flags && run.faults.length) this.report(this.faultIn(run, flags, flag, false));
    }
    gpu.pacer.submitted();
    for (const buffer of spent) gpu.pool.discard(buffer);
    gpu.pool.shrinkToLimit();
  }

  /**
   * @param {import("./programs.js").Launched} step
   * @param {number} flag
   * @param {GPUBuffer[]} spent
   */
  bind({ run, launch, first }, flag, spent) {
    const read = run.reads.map((slot) => this.slot(bufferAt(launch, slot)));
    /** Those whose failures pass to what is written. */
    const sources = [...read];
    const written = run.writes.map(([place, bytes, replaces]) => {
      const number = bufferAt(launch, place);
      const earlier = this.slots.get(number);
      if (earlier && !(replaces && !first && earlier.tenure === "pooled")) sources.push(earlier);
      else if (earlier?.failed) this.free(number, spent);
      return this.slots.get(number) ?? this.open(number, filled(launch, bytes));
    });
    return { run, flag, sources, written, used: [...read, ...written] };
  }

  /**
   * @param {import("./programs.js").Run} run
   * @param {Promise<Uint32Array>} flags
   * @param {number} flag
   * @param {boolean} spoiling which of its faults to look for
   * @returns {Verdict}
   */
  faultIn({ faults }, flags, flag, spoiling) {
    if (!faults.some(([, , spoils]) => spoils === spoiling)) return SOUND;
    return flags.then(
      (words) => {
        const found = faults.find(
          ([, , spoils], bit) => spoils === spoiling && (words[flag] >> bit) & 1,
        );
        return found ? [found[0], found[1]] : null;
      },
      (error) => this.gpu.explain(error),
    );
  }

  /**
   * @param {number} number
   * @param {GPUBuffer[]} spent receives a buffer that is to be destroyed after the submit
   */
  free(number, spent) {
    const slot = this.slots.get(number);
    if (!slot) return;
    this.slots.delete(number);
    this.heldBytes -= slot.heldBytes;
    if (this.exposed.get(slot.buffer) === number) this.exposed.delete(slot.buffer);
    if (slot.reusable) this.gpu.pool.give(slot.buffer);
    else if (slot.tenure !== "borrowed") spent.push(slot.buffer);
  }

  /**
   * @param {Part[]} parts
   * @param {Verdict} also
   * @param {import("./transfers.js").Sink} sink
   * @returns {Verdict}
   */
  async fetch(parts, also, sink) {
    const { gpu } = this;
    const { remapped } = gpu.uploader;
    const slots = parts.map(([number]) => this.slot(number));
    const spans = parts.map(([, start, length, address], index) => {
      return { buffer: slots[index].buffer, start, length, address };
    });
    /** @type {ReturnType<typeof gpu.downloader.begin>} */
    let finish = async () => {};
    const copying = gpu.watch(() => {
      finish = gpu.downloader.begin(spans, this.isPrivate);
    });
    const earlier = await firstFailure([...slots.map((slot) => slot.verdict), also]);
    const mapping = await finish(earlier ? () => false : sink).then(
      () => null,
      (error) => earlier ?? gpu.explain(error),
    );
    // This comes only after all the copies, so waiting for it first would undo their pipelining.
    const failure = earlier ?? (await copying) ?? mapping;
    // Python goes on at once, and its next upload would find no staging buffer.
    await remapped;
    if (failure) gpu.trim();
    else gpu.watch(() => gpu.uploader.restock());
    gpu.pool.shrinkToLimit();
    return failure;
  }

  /**
   * Copy parts to the heap, as they are after the commands so far.
   * @param {string} parts as JSON
   * @returns {{finished: Promise<string>, abandon(): void}} `finished` gives a Failure as JSON, or
   *   "" for success. Nothing is written to the heap after `abandon`.
   */
  read(parts) {
    let wanted = true;
    /** @type {import("./transfers.js").Sink} */
    const sink = (address, bytes) => {
      if (wanted) heapBytes(address, bytes.length).set(bytes);
      return wanted;
    };
    const finished = new Promise((resolve) => {
      this.waiting.push(() => {
        resolve(this.gpu.hurry(this.fetch(JSON.parse(parts), this.takeUnreported(), sink)));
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
