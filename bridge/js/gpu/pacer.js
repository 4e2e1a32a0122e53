// The page's own drawing queues up behind our work, so only a little is under way at a time.

const SUBMIT_SECONDS = 0.003;
const MAX_SECONDS_UNDER_WAY = 0.012;
// Allocating holds up the browser's GPU process, and with it the page.
const ALLOCATED_BYTES_PER_SECOND = 6e10;
const SUBMIT_BYTES = SUBMIT_SECONDS * ALLOCATED_BYTES_PER_SECOND;

export class Pacer {
  /** @param {() => Promise<unknown>} workDone settles once all that was submitted has run */
  constructor(workDone) {
    this.workDone = workDone;
    /** Estimated seconds of work since the last mark. */
    this.unmarked = 0;
    /** @type {{seconds: number, reached: Promise<unknown>}[]} marks still ahead, oldest first */
    this.underWay = [];
  }

  /** @param {number} seconds */
  addWork(seconds) {
    this.unmarked += seconds;
  }

  /** @param {number} bytes */
  addAllocation(bytes) {
    this.addWork(bytes / ALLOCATED_BYTES_PER_SECOND);
  }

  /** @param {number} bytes that the batch allocates, unless the pool has them */
  isSubmitDue(bytes) {
    return this.unmarked >= SUBMIT_SECONDS || bytes >= SUBMIT_BYTES;
  }

  /** Call once the work that was added has been submitted. */
  submitted() {
    if (this.unmarked < SUBMIT_SECONDS) return;
    const done = this.workDone().catch(() => {});
    this.underWay.push({ seconds: this.unmarked, reached: done.then(() => this.underWay.shift()) });
    this.unmarked = 0;
  }

  /** What further work must wait for, if anything. */
  get obstacle() {
    const seconds = this.underWay.reduce((sum, mark) => sum + mark.seconds, 0);
    return seconds >= MAX_SECONDS_UNDER_WAY ? this.underWay[0].reached : null;
  }
}
