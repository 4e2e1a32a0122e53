// Times GPU work. The wall clock adds the browser's polling, of a millisecond or two.
import { MapMode, Usage } from "./flags.js";

/**
 * @param {import("./stream.js").Stream} stream
 * @param {string} commands as JSON: compiled already, and few enough for one pass
 * @returns {Promise<[wall: number, stamped: number]>} seconds by the wall clock, and by the GPU's
 *   timestamps, which WebGPU allows to be anything; 0 if there are none
 */
export async function time(stream, commands) {
  const { gpu } = stream;
  const started = performance.now();
  let stamped = 0;
  if (gpu.device.features.has("timestamp-query")) {
    stamped = await submitStamped(stream, commands);
  } else {
    stream.submit(stream.programs.expand(commands));
    await gpu.hurry(gpu.device.queue.onSubmittedWorkDone()).catch(() => {});
  }
  return [(performance.now() - started) / 1e3, stamped];
}

/**
 * @param {import("./stream.js").Stream} stream
 * @param {string} commands
 */
async function submitStamped(stream, commands) {
  const { device, pipelines } = stream.gpu;
  const querySet = device.createQuerySet({ type: "timestamp", count: 2 });
  const ticks = device.createBuffer({ size: 16, usage: Usage.QUERY_RESOLVE | Usage.COPY_SRC });
  const staging = device.createBuffer({ size: 16, usage: Usage.MAP_READ | Usage.COPY_DST });
  try {
    pipelines.timestampWrites = { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 };
    stream.submit(stream.programs.expand(commands));
    pipelines.timestampWrites = undefined;
    const encoder = device.createCommandEncoder();
    encoder.resolveQuerySet(querySet, 0, 2, ticks, 0);
    encoder.copyBufferToBuffer(ticks, 0, staging, 0, 16);
    device.queue.submit([encoder.finish()]);
    await stream.gpu.hurry(staging.mapAsync(MapMode.READ));
    const [begin, end] = new BigInt64Array(staging.getMappedRange());
    return Number(end - begin) / 1e9;
  } catch {
    return 0;
  } finally {
    for (const spent of [querySet, ticks, staging]) spent.destroy();
  }
}
