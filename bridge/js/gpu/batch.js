// The commands of one submit, and how much more memory they leave in use.

/** @typedef {import("./stream.js").Run | number} Step a number frees that slot */

export class Batch {
  /** @param {Map<number, import("./slots.js").Slot>} slots those that have their buffers */
  constructor(slots) {
    this.slots = slots;
    /** @type {Step[]} */
    this.steps = [];
    /** @type {Map<number, number>} the sizes of the slots that the steps open */
    this.opened = new Map();
    this.growth = 0;
  }

  /** @param {Step} step */
  add(step) {
    this.steps.push(step);
    if (typeof step === "number") {
      const freed = this.opened.get(step) ?? this.slots.get(step)?.size ?? 0;
      this.growth = Math.max(0, this.growth - freed);
      return;
    }
    for (const [slot, bytes] of step.writes) {
      if (this.slots.has(slot) || this.opened.has(slot)) continue;
      this.opened.set(slot, bytes);
      this.growth += bytes;
    }
  }
}
