// A session of ONNX Runtime Web, which is loaded afresh whenever it cannot serve the next run.

/**
 * @typedef {Record<string, any>} Tensors
 * @typedef {import("./ort_capture.js").Capture} Capture
 */

// A field number that ONNX's graph does not use, as a tag. ORT skips such a field.
const UNKNOWN_FIELD = (3 << 3) | 2;

/** Use it only in turn. */
export class Model {
  /**
   * @param {any} ort
   * @param {Uint8Array} bytes
   * @param {any} options
   * @param {[name: string, tagAt: number][]} initializers those of inputs
   * @param {Capture | null} capture
   */
  constructor(ort, bytes, options, initializers = [], capture = null) {
    this.ort = ort;
    /** @type {{bytes: Uint8Array, options: any} | null} */
    this.recipe = { bytes, options };
    this.initializers = initializers;
    this.capture = capture;
    /** @type {number[]} where the initializers begin that the session goes without */
    this.hidden = [];
    /** @type {any} */
    this.session = null;
    /** If so, a run waits for the GPU's verdict, which is otherwise left to the next read. */
    this.likelyToFail = false;
  }

  /** @returns {Promise<Model>} */
  async open() {
    if (this.session) return this;
    if (!this.recipe) throw new Error("The session was released.");
    const options = { ...this.recipe.options, enableGraphCapture: Boolean(this.capture) };
    // A copy, also since ORT's proxy takes the buffer away.
    const bytes = this.initializers.length ? this.recipe.bytes.slice() : this.recipe.bytes;
    for (const tagAt of this.hidden) bytes[tagAt] = UNKNOWN_FIELD;
    try {
      this.session = await this.ort.InferenceSession.create(bytes, options);
    } catch (error) {
      if (this.capture && String(error).includes("graph capture")) return this.stopCapturing();
      throw error;
    }
    if (!options.preferredOutputLocation && !this.initializers.length) this.recipe = null;
    return this;
  }

  /**
   * @param {Tensors} feeds
   * @param {string[]} names
   * @returns {Promise<Tensors>}
   */
  async run(feeds, names) {
    // ORT takes a value only for an input that has no initializer.
    const hidden = this.initializers.filter(([x]) => Object.hasOwn(feeds, x)).map(([, at]) => at);
    if (String(hidden) !== String(this.hidden)) await this.close();
    this.hidden = hidden;
    await this.open();
    try {
      if (this.capture) {
        const outputs = await this.capture.run(this.session, feeds, names);
        if (outputs) return outputs;
        await this.stopCapturing();
      }
      return await this.session.run(feeds, names);
    } catch (error) {
      // With outputs on the GPU, a failed run leaves its inputs bound, and the next would use those.
      if (this.recipe?.options.preferredOutputLocation) await this.close();
      throw error;
    }
  }

  async stopCapturing() {
    await this.close();
    this.capture = null;
    return this.open();
  }

  async close() {
    const { session } = this;
    this.session = null;
    this.capture?.forget();
    await session?.release();
  }
}
