// The programs of bridge/devices/webgpu/program.py. A launch turns one into steps on buffers.

/**
 * @typedef {[code: string, detail: string, spoils: boolean]} Fault
 * @typedef {number | [index: number]} Open the index is into each launch's `numbers`
 * @typedef {object} Run
 * @property {number} shader
 * @property {Open[]} parameters
 * @property {Open} workgroups
 * @property {number} seconds an estimate for each unit
 * @property {Open} units
 * @property {[place: number, word: number][]} scalars
 * @property {Fault[]} faults
 * @property {number} flag_place
 * @property {number[]} reads slots, bound first
 * @property {[slot: number, bytes: Open, replaces: boolean][]} writes
 * @property {Uint32Array} [fixed] the parameters, with 0 at the places that are `open`
 * @property {number[]} [open]
 * @property {import("./pipelines.js").Bound[]} [bound] its latest bind groups
 * @typedef {(Run | number)[]} Program a number releases that slot
 * @typedef {{buffers: number[], words: number[], numbers: number[]}} Launch
 * @typedef {{keep?: number, kept?: number, steps?: Program} & Launch} Order
 * @typedef {{run: Run, launch: Launch, first: number, count: number, seconds: number}} Launched
 *   `count` of the run's workgroups, from `first` on
 * @typedef {Launched | number} Step a number frees that buffer
 */

// The page cannot draw during a dispatch, and Windows resets a GPU that spends two seconds on one.
const MAX_SECONDS = 4e-3;
// What every device allows in one dimension.
const MAX_WORKGROUPS = 65535;

/**
 * Launches run one after another, so their temporaries can all have the same negative numbers.
 * @param {Launch} launch
 * @param {number} slot
 */
export function bufferAt({ buffers }, slot) {
  return slot < buffers.length ? buffers[slot] : -1 - slot;
}

/**
 * @param {Launch} launch
 * @param {Open} number
 */
export function filled(launch, number) {
  return typeof number === "number" ? number : launch.numbers[number[0]];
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
      const { keep, kept = 0, steps = this.kept.get(kept) ?? [] } = command;
      if (keep) this.kept.set(keep, steps);
      for (const run of keep ? [] : steps) {
        if (typeof run === "number") {
          expanded.push(bufferAt(command, run));
          continue;
        }
        const groups = filled(command, run.workgroups);
        const whole = run.seconds * filled(command, run.units);
        const pieces = Math.ceil(Math.max(whole / MAX_SECONDS, groups / MAX_WORKGROUPS));
        const most = Math.ceil(groups / pieces);
        for (let first = 0; first < groups; first += most) {
          const count = Math.min(most, groups - first);
          expanded.push({ run, launch: command, first, count, seconds: (whole * count) / groups });
        }
      }
    }
    return expanded;
  }
}
