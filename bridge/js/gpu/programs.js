// The programs of bridge/gpu/program.py. A launch turns one into steps on numbered buffers.

/**
 * @typedef {[code: string, detail: string, spoils: boolean]} Fault
 * @typedef {object} Run
 * @property {number} kernel
 * @property {number[]} parameters
 * @property {number} workgroups
 * @property {number} seconds an estimate
 * @property {[place: number, word: number][]} scalars
 * @property {Fault[]} faults
 * @property {number} flagPlace
 * @property {number[]} reads slots, bound first
 * @property {[slot: number, bytes: number, replaces: boolean][]} writes
 * @property {import("./pipelines.js").Bound[]} [bound] its latest bind groups
 * @typedef {(Run | number)[]} Program a number releases that slot
 * @typedef {{keep?: number, kept?: number, steps?: Program, buffers?: number[], words?: number[]}} Order
 * @typedef {{run: Run, buffers: number[], words: number[], first: number, count: number}} Launched
 *   `count` of the run's workgroups, from `first` on
 * @typedef {Launched | number} Step a number frees that buffer
 */

// The page cannot draw during a dispatch, and Windows resets a GPU that spends two seconds on one.
const MAX_SECONDS = 4e-3;
// What every device allows in one dimension.
const MAX_WORKGROUPS = 65535;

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
        if (typeof run === "number") {
          expanded.push(bufferAt(buffers, run));
          continue;
        }
        const { workgroups } = run;
        const pieces = Math.ceil(Math.max(run.seconds / MAX_SECONDS, workgroups / MAX_WORKGROUPS));
        const most = Math.ceil(workgroups / pieces);
        for (let first = 0; first < workgroups; first += most) {
          expanded.push({ run, buffers, words, first, count: Math.min(most, workgroups - first) });
        }
      }
    }
    return expanded;
  }
}
