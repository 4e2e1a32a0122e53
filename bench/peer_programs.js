// The decoder of programs.py in the other libraries. Their arrays cannot be written to, so the new
// key and value are added in instead, which is less work. Each gives `{step(), dispose()}`, and a
// step ends with its logits on the CPU.

/** @typedef {{step(): Promise<unknown>, dispose(): void}} Peer */

/**
 * @param {number[]} sizes
 * @param {(values: Float32Array, shape: number[]) => any} place
 */
function weightsFor([layers, width, heads, hidden, words, context], place) {
  /** @type {any[]} */
  const all = [];
  /** @param {number[]} shape */
  const draw = (...shape) => {
    const values = new Float32Array(shape.reduce((count, size) => count * size));
    const scale = shape[0] ** -0.5;
    all.push(
      place(
        values.map(() => (2 * Math.random() - 1) * scale),
        shape,
      ),
    );
    return all.at(-1);
  };
  const head = width / heads;
  const layer = () => ({
    query: draw(width, width),
    key: draw(width, width),
    value: draw(width, width),
    out: draw(width, width),
    gate: draw(width, hidden),
    up: draw(width, hidden),
    down: draw(hidden, width),
    keys: draw(heads, context, head),
    values: draw(heads, context, head),
  });
  const model = {
    layers: Array.from({ length: layers }, layer),
    words: draw(width, words),
    cosines: draw(head / 2),
    sines: draw(head / 2),
    first: draw(1, width),
  };
  const dispose = () => {
    for (const array of all) array.dispose();
  };
  return { model, dispose, byHead: [heads, 1, head], flat: [1, width] };
}

/** @type {(tf: any, sizes: number[]) => Peer} */
export function tfjsDecoder(tf, sizes) {
  const { model, dispose, byHead, flat } = weightsFor(sizes, tf.tensor);
  const { cosines, sines } = model;
  /** @param {any} x */
  const normalised = (x) => x.div(x.mul(x).mean(-1, true).add(1e-5).sqrt());
  /** @param {any} x */
  const turned = (x) => {
    const [low, high] = tf.split(x, 2, -1);
    return tf.concat(
      [low.mul(cosines).sub(high.mul(sines)), low.mul(sines).add(high.mul(cosines))],
      -1,
    );
  };
  const logits = () => {
    let x = model.first;
    for (const layer of model.layers) {
      let normal = normalised(x);
      const [query, key, value] = [layer.query, layer.key, layer.value].map((w) =>
        normal.matMul(w).reshape(byHead),
      );
      const shares = turned(query)
        .add(turned(key))
        .matMul(layer.keys, false, true)
        .div(8)
        .softmax();
      x = x.add(shares.matMul(layer.values).add(value).reshape(flat).matMul(layer.out));
      normal = normalised(x);
      const gate = normal.matMul(layer.gate);
      x = x.add(gate.mul(gate.sigmoid()).mul(normal.matMul(layer.up)).matMul(layer.down));
    }
    return normalised(x).matMul(model.words);
  };
  return {
    async step() {
      const result = tf.tidy(logits);
      const values = await result.data();
      result.dispose();
      return values;
    },
    dispose,
  };
}

/** @type {(jax: any, sizes: number[]) => Promise<Peer>} */
export async function jaxDecoder(jax, sizes) {
  await jax.init("webgpu");
  jax.defaultDevice("webgpu");
  const { numpy: np, nn } = jax;
  const { model, dispose, byHead, flat } = weightsFor(sizes, (x, shape) => np.array(x, { shape }));
  /** @param {any} x */
  const normalised = (x) =>
    x.ref.div(np.sqrt(np.mean(x.ref.mul(x), -1, { keepdims: true }).add(1e-5)));
  const logits = jax.jit((/** @type {typeof model} */ { layers, words, cosines, sines, first }) => {
    /** @param {any} x */
    const turned = (x) => {
      const [low, high] = np.split(x, 2, -1);
      const front = low.ref.mul(cosines.ref).sub(high.ref.mul(sines.ref));
      return np.concatenate([front, low.mul(sines.ref).add(high.mul(cosines.ref))], -1);
    };
    let x = first;
    for (const layer of layers) {
      let normal = normalised(x.ref);
      const [query, key, value] = [layer.query, layer.key, layer.value].map((w) =>
        np.matmul(normal.ref, w).reshape(byHead),
      );
      const scores = np.matmul(turned(query).add(turned(key)), np.swapaxes(layer.keys, 1, 2));
      const mixed = np.matmul(nn.softmax(scores.div(8), -1), layer.values).add(value);
      x = x.add(np.matmul(mixed.reshape(flat), layer.out));
      normal = normalised(x.ref);
      const gate = nn.silu(np.matmul(normal.ref, layer.gate));
      x = x.add(np.matmul(gate.mul(np.matmul(normal, layer.up)), layer.down));
    }
    return np.matmul(normalised(x), words);
  });
  return { step: () => logits(jax.tree.ref(model)).data(), dispose };
}

/**
 * The step of examples/digits/network.py, with TF.js's own convolutions, gradients and Adam.
 * @type {(tf: any, count: number, side: number, first: number, second: number) => Peer}
 */
export function tfjsNetwork(tf, count, side, first, second) {
  const shapes = [
    [3, 3, 1, first],
    [3, 3, first, second],
    [(side / 4) ** 2 * second, 10],
  ];
  const weights = shapes.map((shape) => tf.variable(tf.randomNormal(shape, 0, 0.05)));
  const biases = shapes.map((shape) => tf.variable(tf.zeros(shape.slice(-1))));
  const images = tf.randomUniform([count, side, side, 1]);
  const labels = tf.oneHot(tf.randomUniform([count], 0, 10, "int32"), 10);
  // tf.dropout draws on the CPU, which would take most of the step. One fixed mask favours TF.js.
  const kept = tf.dropout(tf.ones([count, shapes[2][0]]), 0.2);
  const adam = tf.train.adam(1e-3);
  const loss = () => {
    let x = images;
    for (const layer of [0, 1]) {
      x = x.conv2d(weights[layer], 1, "same").add(biases[layer]).relu().maxPool(2, 2, "valid");
    }
    const scores = x.reshape([count, -1]).mul(kept).matMul(weights[2]).add(biases[2]);
    return tf.losses.softmaxCrossEntropy(labels, scores);
  };
  return {
    async step() {
      const result = adam.minimize(loss, true, [...weights, ...biases]);
      const values = await result.data();
      result.dispose();
      return values;
    },
    dispose() {
      tf.dispose([weights, biases, images, labels, kept]);
      adam.dispose();
    },
  };
}
