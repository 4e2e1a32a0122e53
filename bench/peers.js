// The other libraries, each called from JavaScript in the way that is fastest for it.
// A peer turns operands into `{run(count), result(), dispose()}`. `run` does `count` products of
// operands that the library already holds, and waits for the last.

/**
 * @typedef {{data: Float32Array | Float64Array, shape: number[], dtype: string}} Operand
 * @typedef {{run(count: number): Promise<void>, result(): Promise<unknown>, dispose(): unknown}} Peer
 */

/** @type {(tf: any, a: Operand, b: Operand) => Peer} */
export function tfjs(tf, a, b) {
  const [left, right] = [a, b].map(({ data, shape }) => tf.tensor(data, shape));
  let last = tf.scalar(0);
  return {
    async run(count) {
      for (let done = 0; done < count; done++) {
        last.dispose();
        last = tf.matMul(left, right);
      }
      const backend = tf.backend();
      if (!backend.device) return;
      if (backend.commandEncoder) {
        backend.endComputePassEncoder();
        backend.submitQueue();
      }
      await backend.device.queue.onSubmittedWorkDone();
    },
    result: () => last.data(),
    dispose: () => tf.dispose([left, right, last]),
  };
}

/** @type {(ort: any, model: Uint8Array, provider: string, a: Operand, b: Operand) => Promise<Peer>} */
export async function onnx(ort, model, provider, a, b) {
  const onGpu = provider === "webgpu";
  const session = await ort.InferenceSession.create(model, {
    executionProviders: [provider],
    preferredOutputLocation: onGpu ? "gpu-buffer" : "cpu",
  });
  const device = onGpu ? await ort.env.webgpu.device : undefined;
  const [left, right] = [a, b].map(({ data, shape, dtype }) => {
    if (!onGpu) return new ort.Tensor(dtype, data, shape);
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    const buffer = device.createBuffer({ size: Math.ceil(data.byteLength / 16) * 16, usage });
    device.queue.writeBuffer(buffer, 0, data);
    const dispose = () => buffer.destroy();
    return ort.Tensor.fromGpuBuffer(buffer, { dataType: dtype, dims: shape, dispose });
  });
  /** @type {any} */
  let last;
  return {
    async run(count) {
      for (let done = 0; done < count; done++) {
        last?.dispose();
        last = (await session.run({ a: left, b: right })).c;
      }
      await device?.queue.onSubmittedWorkDone();
    },
    result: () => last.getData(),
    dispose() {
      for (const tensor of [left, right, last]) tensor.dispose();
      return session.release();
    },
  };
}

/** @type {(jax: any, device: string, a: Operand, b: Operand) => Promise<Peer>} */
export async function jax(jax, device, a, b) {
  await jax.init(device);
  const np = jax.numpy;
  const [left, right] = [a, b].map(({ data, shape, dtype }) =>
    np.array(data, { shape, dtype, device }),
  );
  /** @type {any} */
  let last;
  return {
    async run(count) {
      last?.dispose();
      // jax-js is lazy, and would drop a product that nobody waits for.
      const products = Array.from({ length: count }, () => np.matmul(left.ref, right.ref));
      await Promise.all(products.map((product) => product.blockUntilReady()));
      if (device === "webgpu") await jax.getWebGPUDevice().queue.onSubmittedWorkDone();
      last = products.pop();
      for (const product of products) product.dispose();
    },
    result: () => last.ref.data(),
    dispose() {
      for (const array of [left, right, last]) array.dispose();
    },
  };
}

/**
 * Its `fft2`, in the place of a product.
 * @type {(jax: any, real: Operand, imag: Operand) => Promise<Peer>}
 */
export async function jaxTransform(jax, real, imag) {
  await jax.init("webgpu");
  const np = jax.numpy;
  const parts = [real, imag].map(({ data, shape }) => np.array(data, { shape, device: "webgpu" }));
  const transform = jax.jit((/** @type {any} */ z) => np.fft.fft2(z));
  /** @type {any} */
  let last;
  return {
    async run(count) {
      last?.dispose();
      const results = Array.from({ length: count }, () =>
        transform({ real: parts[0].ref, imag: parts[1].ref }),
      ).flatMap((z) => [z.imag, z.real]);
      await Promise.all(results.map((part) => part.blockUntilReady()));
      await jax.getWebGPUDevice().queue.onSubmittedWorkDone();
      last = results.pop();
      for (const part of results) part.dispose();
    },
    result: () => last.ref.data(),
    dispose() {
      for (const array of [...parts, last]) array.dispose();
    },
  };
}

/**
 * From TypedArrays to a TypedArray: what a JavaScript caller pays for one product.
 * @type {(tf: any, a: Operand, b: Operand) => Promise<unknown>}
 */
export async function tfjsRoundTrip(tf, a, b) {
  const product = tf.tidy(() => tf.matMul(tf.tensor(a.data, a.shape), tf.tensor(b.data, b.shape)));
  const values = await product.data();
  product.dispose();
  return values;
}
