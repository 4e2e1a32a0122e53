// A GPUDevice, with everything that we keep for it.

import { Ledger } from "./ledger.js";
import { Pacer } from "./pacer.js";
import { Pictures } from "./pictures.js";
import { Pipelines } from "./pipelines.js";
import { Pool } from "./pool.js";
import { Stream } from "./stream.js";
import { Downloader, Uploader } from "./transfers.js";

/** @typedef {[code: string, detail: string]} Failure */

const LIMITS = /** @type {const} */ ([
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
  "maxComputeWorkgroupSizeZ",
]);
/** @type {GPUFeatureName[]} what TF.js and ORT would ask for, since they may share the device */
const FEATURES = ["shader-f16", "subgroups", "timestamp-query", "bgra8unorm-storage"];

/** @type {WeakMap<GPUDevice, Gpu>} */
const known = new WeakMap();

/** @param {string} name of an adapter or renderer */
export function isSoftware(name) {
  return /swiftshader|llvmpipe|lavapipe|software|basic render/i.test(name);
}

/** @param {unknown} error */
export function messageOf(error) {
  return String(/** @type {{message?: string}} */ (error)?.message ?? error).trim();
}

export class Gpu {
  /**
   * @param {GPUDevice} device
   * @param {GPUAdapter} [adapter] kept, since some runtimes drop a device along with its adapter
   */
  constructor(device, adapter) {
    this.device = device;
    this.adapter = adapter;
    this.pacer = new Pacer(() => this.hurry(device.queue.onSubmittedWorkDone()));
    this.pool = new Pool(device, this.pacer);
    this.uploader = new Uploader(device);
    this.downloader = new Downloader(device, this.pool);
    this.pictures = new Pictures(this);
    this.pipelines = new Pipelines(this);
    this.ledger = new Ledger(this);
    /** Why the device was lost; empty while it is not. */
    this.lost = "";
    /** @type {((why: string) => void)[]} */
    this.lossListeners = [];
    this.whenLost = device.lost.then((info) => {
      this.lost = info.message || info.reason || "no reason was given.";
      for (const listener of this.lossListeners) listener(this.lost);
    });
    known.set(device, this);
  }

  /**
   * Firefox looks for finished work only every 100 ms, or when something is submitted.
   * @template T
   * @param {Promise<T>} event
   */
  hurry(event) {
    if (!globalThis.navigator?.userAgent?.includes("Firefox")) return event;
    const timer = setInterval(() => this.device.queue.submit([]), 2);
    return event.finally(() => clearInterval(timer));
  }

  /** @param {boolean} isPrivate */
  openStream(isPrivate) {
    return new Stream(this, isPrivate);
  }

  describe() {
    const info = this.device.adapterInfo ?? this.adapter?.info ?? {};
    const { vendor = "", architecture = "", device = "", description = "" } = info;
    return JSON.stringify({
      adapter: { vendor, architecture, device, description },
      software:
        Boolean(info.isFallbackAdapter) || isSoftware(`${architecture} ${device} ${description}`),
      limits: Object.fromEntries(LIMITS.map((name) => [name, this.device.limits[name]])),
    });
  }

  /**
   * Run `work` inside error scopes: WebGPU throws nothing, and a failed result reads as zeros.
   * @param {() => void} work
   * @returns {Promise<Failure | null>}
   */
  watch(work) {
    const end = this.beginWatch();
    try {
      work();
    } catch (error) {
      return end(error);
    }
    return end();
  }

  /** @returns {(thrown?: unknown) => Promise<Failure | null>} ends the watch */
  beginWatch() {
    const { device } = this;
    /** @type {GPUErrorFilter[]} */
    const filters = ["out-of-memory", "internal", "validation"];
    for (const filter of filters) device.pushErrorScope(filter);
    return async (thrown) => {
      const popped = filters.map(() => device.popErrorScope().catch((error) => error));
      const [validation, internal, memory] = await Promise.all(popped);
      if (memory && !this.lost && memory.name !== "OperationError") {
        return ["gpu-out-of-memory", `The GPU ran out of memory: ${messageOf(memory)}`];
      }
      const error = thrown ?? validation ?? internal ?? memory;
      return error ? this.explain(error) : null;
    };
  }

  /**
   * @param {unknown} error
   * @returns {Promise<Failure>}
   */
  async explain(error) {
    // A mapping can fail a moment before the loss that caused it is announced.
    await Promise.race([this.whenLost, new Promise((resolve) => setTimeout(resolve, 50))]);
    if (this.lost) return ["device-lost", `The GPU device was lost: ${this.lost}`];
    return ["gpu-error", `The GPU reported an error: ${messageOf(error)}`];
  }

  /** Free everything that is kept only for reuse. */
  trim() {
    this.pool.clear();
    this.uploader.clear();
    this.downloader.clear();
    this.pictures.clear();
  }
}

/** @param {any} value */
export function isDevice(value) {
  return typeof value?.createComputePipeline === "function" && Boolean(value.queue);
}

/** @param {GPUDevice} device */
export function gpuFor(device) {
  return known.get(device) ?? new Gpu(device);
}

/**
 * Adopt `device`, or request one with the adapter's highest limits.
 * @param {GPUDevice} [device]
 * @returns {Promise<Gpu | string>} a sentence if there is none
 */
export async function open(device) {
  if (device) return gpuFor(device);
  const entry = globalThis.navigator?.gpu;
  if (!entry) return "This runtime has no navigator.gpu. WebGPU needs HTTPS or localhost.";
  try {
    const adapter = await entry.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) return "The browser offers no WebGPU adapter.";
    const requiredLimits = Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]]));
    const requiredFeatures = FEATURES.filter((name) => adapter.features.has(name));
    return new Gpu(await adapter.requestDevice({ requiredLimits, requiredFeatures }), adapter);
  } catch (error) {
    return `The WebGPU device could not be made: ${messageOf(error)}`;
  }
}
