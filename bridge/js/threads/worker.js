// What runs inside a worker.

/**
 * @typedef {object} Order one tile to compute
 * @property {number[]} descriptor
 * @property {number[]} rooms the bytes to set aside for A, B and C, throughout the product
 * @property {number[]} sizes the bytes of A, B and C; 0 for an operand that is the last one again
 * @property {ArrayBuffer} parcel A and then B. It goes back with C in it.
 * @typedef {{parcel?: ArrayBuffer, rounding?: number, error?: string, isMemory?: boolean}} Reply
 */

/**
 * The first message is the kernels' module, and the others are orders. Each gets a reply.
 * @param {MessagePort} port
 */
export function serve(port) {
  const [PAGE, LINE, DESCRIPTOR_ROOM] = [65536, 64, 256];
  /** @type {{memory: WebAssembly.Memory, __heap_base: WebAssembly.Global, multiply: Function}} */
  let kernels;

  /** @param {Order} order */
  function compute({ descriptor, rooms, sizes, parcel }) {
    let end = kernels.__heap_base.value;
    const [words, a, b, c] = [DESCRIPTOR_ROOM, ...rooms].map((bytes) => {
      const start = Math.ceil(end / LINE) * LINE;
      end = start + bytes;
      return start;
    });
    const lacking = end - kernels.memory.buffer.byteLength;
    if (lacking > 0) kernels.memory.grow(Math.ceil(lacking / PAGE));
    const [memory, bytes] = [new Uint8Array(kernels.memory.buffer), new Uint8Array(parcel)];
    new Int32Array(memory.buffer, words).set(descriptor);
    memory.set(bytes.subarray(0, sizes[0]), a);
    memory.set(bytes.subarray(sizes[0], sizes[0] + sizes[1]), b);
    const rounding = kernels.multiply(words, a, b, c);
    bytes.set(memory.subarray(c, c + sizes[2]));
    port.postMessage({ parcel, rounding }, [parcel]);
  }

  port.onmessageerror = () => port.postMessage({ error: "a message could not be read" });
  port.onmessage = ({ data }) => {
    try {
      if (kernels) return compute(data);
      kernels = /** @type {any} */ (new WebAssembly.Instance(data).exports);
      port.postMessage({});
    } catch (error) {
      port.postMessage({ error: String(error), isMemory: error instanceof RangeError });
    }
  };
}
