// Line charts, which fit their width.
import {
  Chart,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  PointElement,
  Tooltip,
} from "chart.js";
import { make } from "./dom.js";
import { Series } from "./series.js";

Chart.register(LineController, LineElement, PointElement, LinearScale, LogarithmicScale);
Chart.register(Legend, Tooltip);
Chart.defaults.color = "#1c2430";

// Okabe and Ito's palette, which colour-blind readers can tell apart. Dashes extend it.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9", "#cc79a7", "#000000"];

export class Lines {
  #chart;
  /** @type {Map<string, Series>} */
  #lines = new Map();

  /**
   * @param {string} description
   * @param {NonNullable<import("chart.js").ChartOptions<"line">["scales"]>} scales
   */
  constructor(description, scales, className = "chart") {
    const canvas = Object.assign(make("canvas", {}), { role: "img", ariaLabel: description });
    this.element = make("div", { className }, canvas);
    /** @type {import("chart.js").ChartData<"line", {x: number, y: number}[]>} */
    const data = { datasets: [] };
    this.#chart = new Chart(canvas, {
      type: "line",
      data,
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "nearest", intersect: false },
        elements: { line: { borderWidth: 2 } },
        plugins: { legend: { position: "bottom", labels: { boxHeight: 0, boxWidth: 22 } } },
        scales,
      },
    });
  }

  /**
   * @param {string} label
   * @param {number} x
   * @param {number} y
   */
  add(label, x, y) {
    if (!this.#lines.has(label)) {
      const { datasets } = this.#chart.data;
      const borderColor = COLOURS[datasets.length % COLOURS.length];
      const borderDash = datasets.length < COLOURS.length ? [] : [6, 3];
      datasets.push({ label, data: [], borderColor, backgroundColor: borderColor, borderDash });
      this.#lines.set(label, new Series());
    }
    this.#lines.get(label)?.add(x, y);
  }

  draw() {
    for (const [at, { points }] of [...this.#lines.values()].entries()) {
      // A point with no neighbour has no line to show it.
      const isDrawn = (/** @type {number} */ place) => Number.isFinite(points[place]?.y);
      const pointRadius = points.map((_, place) =>
        isDrawn(place - 1) || isDrawn(place + 1) ? 0 : 4,
      );
      const radii = pointRadius.includes(4) ? pointRadius : 0;
      Object.assign(this.#chart.data.datasets[at], { data: points, pointRadius: radii });
    }
    this.#chart.update();
  }

  destroy() {
    this.#chart.destroy();
    this.element.remove();
  }
}
