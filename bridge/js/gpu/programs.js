// The programs of bridge/gpu/program.py. A launch turns one into steps on numbered buffers.

/**
 * @typedef {[code: string, detail: string, spoils: boolean]} Fault
 * @typedef {object} Run
 * @property {number} kernel
 * @property {number[]} parameters
 * @property {number[]} grid
 * @property {number} seconds an estimate, or 0
 * @property {[place: number, word: number][]} scalars
 * @property {Fault[]} faults
 * @property {number} flagPlace
 * @property {number[]} reads slots, bound first
 * @property {[slot: number, bytes: number, replaces: boolean][]} writes
 * @property {import("./pipelines.js").Bound[]} [bound] its latest bind groups
 * @typedef {(Run | number)[]} Program a number releases that slot
 * @typedef {{keep?: number, kept?: number, steps?: Program, buffers?: number[], words?: number[]}} Order
 * @typedef {{run: Run, buffers: number[], words: number[]}} Launched
 * @typedef {Launched | number} Step a number frees that buffer
 */

/**
 * Launches run one after another, so their temporaries can all have the same negative numbers.
 * @param {number[]} buffers
 * @param {number} slot
 */
export function bufferAt(buffers, slot) {
  return slot < buffers.length ? buffers[slot] : -1 - slot;
}

export class Programs {
  constructor() {
    /** @type {Map<number, Program>} */
    this.kept = new Map();
  }

  /**
   * @param {string} commands as JSON: each is an Order, or the number of what Python has dropped
   * @returns {Step[]}
   */
  expand(commands) {
    const expanded = [];
    for (const command of /** @type {(Order | number)[]} */ (JSON.parse(commands))) {
      if (typeof command === "number") {
        if (!this.kept.delete(command)) expanded.push(command);
        continue;
      }
      const {
        keep,
        kept = 0,
        steps = this.kept.get(kept) ?? [],
        buffers = [],
        words = [],
      } = command;
      if (keep) this.kept.set(keep, steps);
      for (const run of keep ? [] : steps) {
        expanded.push(typeof run === "number" ? bufferAt(buffers, run) : { run, buffers, words });
      }
    }
    return expanded;
  }
}
