// Moves pixels between the page's pictures and GPUBuffers, in rows of RGBA bytes.
import { TextureUsage } from "./flags.js";

/** @typedef {import("../pictures/picture.js").Picture} Picture */

const FORMAT = "rgba8unorm";
const USAGE = TextureUsage.COPY_SRC | TextureUsage.COPY_DST | TextureUsage.RENDER_ATTACHMENT;
// Firefox shows nothing of a canvas as wide as the largest texture.
const MAX_TILE = 4096;
const AS_IT_IS = {
  globalAlpha: 1,
  globalCompositeOperation: "source-over",
  filter: "none",
  shadowColor: "transparent",
};

export class Pictures {
  /** @type {GPUTexture | undefined} */
  #texture;
  /** @type {Uint8Array<ArrayBuffer> | undefined} */
  #converted;
  /** @type {GPUCanvasContext | undefined} a canvas has one context, so users' keep their 2D one */
  #context;

  /** @param {import("./device.js").Gpu} gpu */
  constructor(gpu) {
    this.gpu = gpu;
    this.maxSide = gpu.device.limits.maxTextureDimension2D;
  }

  /** @param {Picture} picture */
  goesByTexture({ suitsWebGpu, width, height }) {
    return suitsWebGpu && Math.max(width, height) <= this.maxSide;
  }

  /** @param {Picture} picture */
  #convert(picture) {
    const length = 4 * picture.width * picture.height;
    const bytes = this.#converted?.length === length ? this.#converted : new Uint8Array(length);
    picture.copyTo(bytes);
    this.#converted = picture.lateWrite ? undefined : bytes;
    return bytes;
  }

  /**
   * @param {Picture} picture which notes what goes wrong
   * @param {GPUBuffer} buffer
   * @param {number} bytesPerRow
   */
  copyIn(picture, buffer, bytesPerRow) {
    const [{ device, uploader }, { source, width, height }] = [this.gpu, picture];
    if (!this.goesByTexture(picture)) return uploader.upload(buffer, this.#convert(picture));
    if (this.#texture?.width !== width || this.#texture.height !== height) {
      this.#texture?.destroy();
      this.#texture = device.createTexture({ size: [width, height], format: FORMAT, usage: USAGE });
    }
    const texture = this.#texture;
    try {
      device.queue.copyExternalImageToTexture({ source }, { texture }, texture);
    } catch {
      // Firefox takes no VideoFrame. If the picture is at fault, this finds that too.
      const layout = { bytesPerRow: 4 * width };
      device.queue.writeTexture({ texture }, this.#convert(picture), layout, texture);
    }
    const encoder = device.createCommandEncoder();
    encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow }, texture);
    device.queue.submit([encoder.finish()]);
  }

  /**
   * Replace all of a canvas.
   * @param {CanvasRenderingContext2D} pen
   * @param {GPUBuffer} buffer with premultiplied alpha
   * @param {number} bytesPerRow
   */
  draw(pen, buffer, bytesPerRow) {
    const [{ width, height }, side] = [pen.canvas, MAX_TILE];
    pen.save();
    try {
      Object.assign(pen, AS_IT_IS).resetTransform();
      pen.clearRect(0, 0, width, height);
      for (let y = 0; y < height; y += side) {
        for (let x = 0; x < width; x += side) {
          const part = { buffer, bytesPerRow, offset: y * bytesPerRow + 4 * x };
          const tile = this.#tile(part, Math.min(side, width - x), Math.min(side, height - y));
          pen.drawImage(tile, x, y);
        }
      }
    } finally {
      pen.restore();
    }
  }

  /**
   * @param {GPUTexelCopyBufferInfo} part
   * @param {number} width
   * @param {number} height
   */
  #tile(part, width, height) {
    const { device } = this.gpu;
    if (this.#context?.canvas.width !== width || this.#context.canvas.height !== height) {
      this.#context?.unconfigure();
      const canvas = new OffscreenCanvas(width, height);
      this.#context = /** @type {GPUCanvasContext} */ (canvas.getContext("webgpu"));
      this.#context.configure({ device, format: FORMAT, usage: USAGE, alphaMode: "premultiplied" });
    }
    const texture = this.#context.getCurrentTexture();
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToTexture(part, { texture }, texture);
    device.queue.submit([encoder.finish()]);
    return this.#context.canvas;
  }

  clear() {
    this.#texture?.destroy();
    this.#context?.unconfigure();
    this.#texture = this.#converted = this.#context = undefined;
  }
}
