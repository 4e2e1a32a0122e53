// The commands of one submit, and how much more memory they leave in use.

import { bufferAt, filled } from "./programs.js";

/** @typedef {import("./programs.js").Step} Step */

export class Batch {
  /** @param {Map<number, import("./slots.js").Slot>} slots those that have their buffers */
  constructor(slots) {
    this.slots = slots;
    /** @type {Step[]} */
    this.steps = [];
    /** @type {Map<number, number>} the sizes of the slots that the steps open, or 0 once freed */
    this.sizes = new Map();
    this.runs = 0;
    this.growth = 0;
  }

  /** @param {Step} step */
  add(step) {
    this.steps.push(step);
    if (typeof step === "number") {
      this.growth = Math.max(0, this.growth - this.sizeOf(step));
      this.sizes.set(step, 0);
      return;
    }
    this.runs++;
    for (const [slot, size] of step.run.writes) {
      const number = bufferAt(step.launch, slot);
      if (this.sizeOf(number)) continue;
      const bytes = filled(step.launch, size);
      this.sizes.set(number, bytes);
      this.growth += bytes;
    }
  }

  /** @param {number} number */
  sizeOf(number) {
    return this.sizes.get(number) ?? this.slots.get(number)?.size ?? 0;
  }
}
