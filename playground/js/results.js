// The side of the page that shows what a job printed, drew and found.
import { Lines } from "./charts.js";
import { element, make, table } from "./dom.js";
import { MAX_OUTPUT } from "./limits.js";

/**
 * @typedef {{what: string, where: string, isOurs: boolean, seconds: number}} Share
 * @typedef {{path: string, nbytes: number, seconds: number, copies: number}} Transfer
 * @typedef {object} Outcome as playground/actions.py returns it
 * @property {string} status
 * @property {boolean} failed
 * @property {number | null} line
 * @property {string} verdict
 * @property {Share[]} times of each contender
 * @property {Share[]} shares
 * @property {string[]} notes
 * @property {{title: string, header: string[], rows: string[][]}[]} tables
 * @property {string} benchmark its JSON, or ""
 */

const CUT = "[Earlier output was dropped.]\n";

/** @param {number} seconds */
function duration(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

/** @param {number} bytes */
function size(bytes) {
  return bytes >= 2 ** 20 ? `${bytes / 2 ** 20} MiB` : `${bytes / 2 ** 10} KiB`;
}

/**
 * @param {string} title
 * @param {Share[]} shares
 */
function bars(title, shares) {
  if (!shares.length) return [];
  const longest = Math.max(...shares.map((share) => share.seconds));
  const rows = shares.map(({ what, where, isOurs, seconds }) => {
    const bar = make("div", { className: isOurs ? "share ours" : "share" });
    bar.style.width = `${(100 * seconds) / longest}%`;
    return [make("div", {}, what, bar), where, duration(seconds)];
  });
  return [make("h2", {}, title), table(["What", "Where", "Time"], rows, "bars")];
}

/** @param {Transfer[]} transfers */
function transferChart(transfers) {
  const sizes = [...new Set(transfers.map((transfer) => transfer.nbytes))];
  const chart = new Lines(
    "The time of one transfer, by its size",
    {
      x: {
        type: "logarithmic",
        afterBuildTicks: (axis) => {
          axis.ticks = sizes.map((value) => ({ value }));
        },
        ticks: { callback: (value) => size(Number(value)) },
      },
      y: {
        type: "logarithmic",
        afterBuildTicks: (axis) => {
          axis.ticks = axis.ticks.filter(({ value }) => value.toExponential(1).startsWith("1.0"));
        },
        ticks: { callback: (value) => duration(Number(value)) },
      },
    },
    "chart tall",
  );
  for (const { path, nbytes, seconds } of transfers) chart.add(path, nbytes, seconds);
  return chart;
}

export class Results {
  #text = "";
  #isDue = false;
  #drawingMs = 0;
  #saved = "";
  /** @type {Lines | undefined} */
  #plot;
  /** @type {Lines | undefined} */
  #transfers;
  /** @type {ImageBitmap | undefined} the latest, until it is drawn */
  #picture;

  /** @param {boolean} isUsed false to show the placeholder */
  clear(isUsed) {
    for (const chart of [this.#plot, this.#transfers]) chart?.destroy();
    [this.#text, this.#plot, this.#transfers] = ["", undefined, undefined];
    this.#drawPicture();
    URL.revokeObjectURL(this.#saved);
    for (const id of ["verdict", "output", "report"]) element(id).replaceChildren();
    element("picture").hidden = true;
    element("results").className = isUsed ? "used" : "";
  }

  /** @param {string} text */
  print(text) {
    this.#text += text;
    if (this.#text.length > 2 * MAX_OUTPUT) this.#text = CUT + this.#text.slice(-MAX_OUTPUT);
    this.#drawSoon();
  }

  /** @param {any[]} flat the name, x and y of each point */
  plot(flat) {
    this.#plot ??= new Lines("What the code plotted", { x: { type: "linear" } });
    if (!this.#plot.element.isConnected) element("plot").append(this.#plot.element);
    for (let at = 0; at < flat.length; at += 3)
      this.#plot.add(flat[at], flat[at + 1], flat[at + 2]);
    this.#drawSoon();
  }

  /** @param {ImageBitmap} bitmap */
  picture(bitmap) {
    if (this.#picture) this.#picture.close();
    else requestAnimationFrame(() => this.#drawPicture());
    this.#picture = bitmap;
  }

  #drawPicture() {
    const bitmap = this.#picture;
    if (!bitmap) return;
    this.#picture = undefined;
    const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("picture"));
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height, hidden: false });
    canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
    bitmap.close();
  }

  /** A program can print far faster than a page can draw. */
  #drawSoon() {
    if (!this.#isDue) setTimeout(() => this.draw(), 50 + 4 * this.#drawingMs);
    this.#isDue = true;
  }

  draw() {
    const [output, started] = [element("output"), performance.now()];
    const isAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 40;
    this.#isDue = false;
    output.textContent = this.#text;
    if (isAtEnd) output.scrollTop = output.scrollHeight;
    this.#plot?.draw();
    this.#drawPicture();
    this.#drawingMs = performance.now() - started;
  }

  /** @param {Outcome} outcome */
  report({ verdict, failed, times, shares, notes, tables, benchmark }) {
    const report = element("report");
    element("verdict").textContent = verdict;
    element("verdict").className = failed ? "failed" : "";
    report.append(...bars("The median run", times), ...bars("Where the time went", shares));
    if (benchmark) {
      this.#saved = URL.createObjectURL(new Blob([benchmark], { type: "application/json" }));
      const link = { className: "button", href: this.#saved, download: "bridge-benchmark.json" };
      this.#transfers = transferChart(JSON.parse(benchmark).transfers);
      report.append(make("a", link, "Save as JSON"), make("h2", {}, "The time of one transfer"));
      report.append(this.#transfers.element);
      this.#transfers.draw();
    }
    for (const { title, header, rows } of tables) {
      report.append(make("h2", {}, title), table(header, rows));
    }
    report.append(...notes.map((note) => make("small", {}, note)));
  }
}
