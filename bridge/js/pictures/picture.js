// The pixels of a video frame, bitmap, canvas, image or video, as RGBA with straight alpha.
import { classOf } from "../sharing/dtypes.js";
import { heapBytes } from "../sharing/heap.js";

const NO_AREA = "has no pixels: its width or height is 0";
/** @type {Record<string, [width: string, height: string, whyEmpty: string]>} */
const KINDS = {
  VideoFrame: ["displayWidth", "displayHeight", "is closed"],
  ImageBitmap: ["width", "height", "is closed"],
  OffscreenCanvas: ["width", "height", `${NO_AREA}, or it was transferred`],
  HTMLCanvasElement: ["width", "height", NO_AREA],
  HTMLImageElement: ["naturalWidth", "naturalHeight", "has not loaded. Await its decode() first"],
  HTMLVideoElement: ["videoWidth", "videoHeight", "has no frame yet. Await its play() first"],
};
const TAINTED = "is tainted: it has pixels from another origin, which did not allow that by CORS";
const AS_RGBA = /** @type {const} */ ({ format: "RGBA" });
// An alpha that shows that `copyTo` has not reached the last pixel.
const UNWRITTEN = 1;

/** @type {boolean | undefined} */
let convertsAtOnce;

/** `copyTo` is declared asynchronous, and some browsers ignore its `format`. */
function canConvertAtOnce() {
  if (convertsAtOnce === undefined && globalThis.VideoFrame) {
    const layout = { codedWidth: 1, codedHeight: 1, timestamp: 0 };
    const frame = new VideoFrame(Uint8Array.of(0, 0, 255, 255), { format: "BGRA", ...layout });
    const pixel = new Uint8Array(4);
    frame.copyTo(pixel, AS_RGBA).catch(() => {});
    frame.close();
    convertsAtOnce = pixel[0] === 255;
  }
  return convertsAtOnce;
}

/** @param {VideoFrame & {rotation?: number, flip?: boolean}} frame */
function isShownAsStored({ visibleRect, displayWidth, displayHeight, rotation, flip }) {
  const isScaled = visibleRect?.width !== displayWidth || visibleRect.height !== displayHeight;
  return !(isScaled || rotation || flip);
}

/** @param {Uint8Array} bytes */
function isOpaque({ buffer, byteOffset, length }) {
  const pixels = new Int32Array(buffer, byteOffset, length / 4);
  let common = -1;
  for (let at = 0; at < pixels.length; at++) common &= pixels[at];
  return common >>> 24 === 255;
}

export class Picture {
  /** What is wrong with it, as a sentence. Reading it may find more. */
  problem = "";
  /** @type {Promise<unknown> | undefined} set if the browser may yet write to the bytes it was given */
  lateWrite;

  /** @param {any} source */
  constructor(source) {
    this.source = source;
    this.kind = classOf(source);
    const [width, height, whyEmpty] = KINDS[this.kind];
    this.width = Number(source[width]);
    this.height = Number(source[height]);
    const isLoading = source.complete === false || source.readyState < 2;
    if (isLoading || !this.width || !this.height) this.problem = `The ${this.kind} ${whyEmpty}.`;
  }

  /**
   * Whether WebGPU reads it as `copyTo` does. They differ by tens of levels on YUV, and on the
   * straight alpha that an image or a bitmap may have.
   */
  get suitsWebGpu() {
    if (this.kind !== "VideoFrame") return this.kind.includes("Canvas");
    const { format, colorSpace } = this.source;
    const isSrgb = colorSpace.primaries === "bt709" && colorSpace.transfer === "iec61966-2-1";
    return ["RGBA", "BGRA"].includes(format) && isSrgb && isShownAsStored(this.source);
  }

  /**
   * @param {Uint8Array} bytes
   * @returns {number} how many copies that took
   */
  copyTo(bytes) {
    try {
      if (!this.lateWrite && canConvertAtOnce() && this.#copyAsFrame(bytes)) return 1;
      const { width, height } = this;
      const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
      if (!pen) throw new Error("there is no memory for a canvas");
      pen.drawImage(this.source, 0, 0, width, height);
      bytes.set(pen.getImageData(0, 0, width, height).data);
      return 3;
    } catch (error) {
      const { name, message } = /** @type {Error} */ (error);
      const cause = name === "SecurityError" ? TAINTED : `cannot be read: ${message}`;
      this.problem = `The ${this.kind} ${cause.replace(/\.$/, "")}.`;
      return 0;
    }
  }

  /** @param {number} address */
  copyToHeap(address) {
    return this.copyTo(heapBytes(address, 4 * this.width * this.height));
  }

  /** @param {Uint8Array} bytes */
  #copyAsFrame(bytes) {
    const isFrame = this.kind === "VideoFrame";
    const frame = isFrame ? this.source : new VideoFrame(this.source, { timestamp: 0 });
    try {
      const isSameSize = frame.displayWidth === this.width && frame.displayHeight === this.height;
      if (!frame.format || !isSameSize || !isShownAsStored(frame)) return false;
      bytes[bytes.length - 1] = UNWRITTEN;
      const written = frame.copyTo(bytes, AS_RGBA).catch(() => {});
      if (bytes.at(-1) === UNWRITTEN) this.lateWrite = written;
      // It may leave translucent colours multiplied by their alpha.
      return !this.lateWrite && (!frame.format.includes("A") || isOpaque(bytes));
    } finally {
      if (!isFrame) frame.close();
    }
  }
}

/** @param {unknown} value */
export function pictureOf(value) {
  return Object.hasOwn(KINDS, classOf(value)) ? new Picture(value) : undefined;
}
