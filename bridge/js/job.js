// One round trip: upload from the heap, dispatch, and download to the heap.
import { heapBytes } from "./heap.js";

/**
 * @typedef {import("./device.js").Gpu} Gpu
 * @typedef {import("./device.js").Failure} Failure
 * @typedef {object} Job as bridge/gpu/job.py writes it
 * @property {{bytes: number, source?: number, target?: number}[]} buffers
 * @property {{kernel: string, buffers: number[], parameters: number[], grid: number[]}[]} dispatches
 */

/**
 * @param {Gpu} gpu
 * @param {Job} job
 * @param {GPUBuffer[]} buffers filled as they are allocated
 * @param {() => boolean} wanted
 * @returns {Promise<Failure | null>}
 */
async function carryOut(gpu, job, buffers, wanted) {
  /** @type {Promise<GPUComputePipeline[] | Error>} */
  let compiling = Promise.resolve([]);
  const uploading = gpu.watch(() => {
    const each = job.dispatches.map(({ kernel }) => gpu.kernels.compile(kernel));
    compiling = Promise.all(each).catch((error) => error);
    for (const { bytes, source } of job.buffers) {
      const buffer = gpu.pool.take(bytes);
      buffers.push(buffer);
      if (source !== undefined) gpu.uploader.upload(buffer, heapBytes(source, bytes));
    }
  });
  const pipelines = await compiling;
  if (!Array.isArray(pipelines)) return (await uploading) ?? gpu.explain(pipelines);

  /** @type {((wanted: () => boolean) => Promise<void>)[]} */
  const downloads = [];
  const computing = gpu.watch(() => {
    gpu.kernels.submit(
      job.dispatches.map((dispatch, index) => ({
        ...dispatch,
        pipeline: pipelines[index],
        buffers: dispatch.buffers.map((number) => buffers[number]),
      })),
    );
    for (const [number, { bytes, target }] of job.buffers.entries()) {
      if (target === undefined) continue;
      const finish = gpu.downloader.begin(buffers[number], 0, bytes);
      downloads.push((stillWanted) => finish(target, stillWanted));
    }
  });
  let failure = (await uploading) ?? (await computing);
  for (const download of downloads) {
    try {
      await download(() => !failure && wanted());
    } catch (error) {
      failure ??= await gpu.explain(error);
    }
  }
  return failure;
}

/**
 * Every source has been read when this returns.
 * @param {Gpu} gpu
 * @param {string} spec a Job, as JSON
 * @returns {{finished: Promise<string>, abandon(): void}} `finished` gives a Failure as JSON, or
 *   "" for success. Nothing is written to the heap after `abandon`.
 */
export function runJob(gpu, spec) {
  /** @type {GPUBuffer[]} */
  const buffers = [];
  let wanted = true;
  const finished = carryOut(gpu, JSON.parse(spec), buffers, () => wanted).then((failure) => {
    for (const buffer of buffers) {
      if (failure) gpu.pool.discard(buffer);
      else gpu.pool.give(buffer);
    }
    if (failure) gpu.trim();
    else gpu.watch(() => gpu.uploader.restock());
    return failure ? JSON.stringify(failure) : "";
  });
  return {
    finished,
    abandon() {
      wanted = false;
    },
  };
}
