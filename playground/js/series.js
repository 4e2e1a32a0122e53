// The points of one line. A long one is thinned evenly, and keeps its peaks and its ends.
import { MAX_STRETCHES } from "./limits.js";

/** @typedef {{x: number, y: number, place: number}} Point */

/**
 * The lowest and the highest, in their order.
 * @param {Point[]} points
 */
function extremes(points) {
  const lowest = points.reduce((best, point) => (point.y < best.y ? point : best));
  const highest = points.reduce((best, point) => (point.y > best.y ? point : best));
  return points.filter((point) => point === lowest || point === highest);
}

export class Series {
  /** @type {Point[][]} */
  #stretches = [];
  #pointsInStretch = 1;
  #count = 0;
  /** @type {Point[]} */
  #ends = [];

  /**
   * @param {number} x
   * @param {number} y
   */
  add(x, y) {
    const point = { x, y, place: this.#count++ };
    this.#ends[Math.min(point.place, 1)] = point;
    if (point.place === MAX_STRETCHES * this.#pointsInStretch) {
      const all = this.#stretches;
      const pairAt = (/** @type {number} */ at) => [...all[2 * at], ...all[2 * at + 1]];
      this.#stretches = Array.from({ length: all.length / 2 }, (_, at) => extremes(pairAt(at)));
      this.#pointsInStretch *= 2;
    }
    const at = Math.floor(point.place / this.#pointsInStretch);
    this.#stretches[at] = extremes([...(this.#stretches[at] ?? []), point]);
  }

  get points() {
    const kept = new Set([...this.#ends, ...this.#stretches.flat()]);
    return [...kept].sort((a, b) => a.place - b.place);
  }
}
