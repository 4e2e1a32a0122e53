// The programs of ordinary.py in TF.js, in float32 on its wasm backend. Each runs within tf.tidy,
// and returns its checksum. Complex numbers are pairs.
// fluid and spectrogram are left out, because that backend has no FFT or complex kernels.

/** @typedef {(tf: any) => any} Program */

/**
 * Frees each step's arrays before the next, so that the working set stays small.
 * @type {<T>(tf: any, steps: number, first: T, step: (state: T, i: number) => T) => T}
 */
function iterate(tf, steps, first, step) {
  let state = first;
  for (let i = 0; i < steps; i++) {
    const previous = state;
    state = tf.tidy(() => step(previous, i));
    tf.dispose(previous);
  }
  return state;
}

/** @type {(f: any, down?: number, across?: number) => any} */
const inner = (f, down = 0, across = 0) =>
  f.slice([1 + down, 1 + across], [f.shape[0] - 2, f.shape[1] - 2]);

/**
 * With one channel, slices are faster than its convolutions.
 * @type {(tf: any, f: any) => any}
 */
const neighbours = (tf, f) =>
  tf.addN([inner(f, 1, 0), inner(f, -1, 0), inner(f, 0, 1), inner(f, 0, -1)]);

const BORDER = [
  [1, 1],
  [1, 1],
];

/**
 * Along the first axis. On this backend, gatherND is several times as fast as gather or reverse.
 * @type {(tf: any, x: any, indices: any) => any}
 */
const take = (tf, x, indices) => tf.gatherND(x, indices.expandDims(-1));

/** @type {Program} */
function n_body(tf, n = 400, steps = 4) {
  const mass = tf.randomUniform([n], 0, 1, "float32", 2);
  const first = [tf.randomNormal([n, 3], 0, 1, "float32", 1), tf.zeros([n, 3])];
  const [, last] = iterate(tf, steps, first, ([position, velocity]) => {
    const apart = position.expandDims(0).sub(position.expandDims(1));
    const squared = apart.square().sum(2).add(0.01);
    const pull = squared.rsqrt().div(squared).mul(mass);
    const faster = velocity.add(pull.expandDims(1).matMul(apart).squeeze().mul(0.001));
    return [position.add(faster.mul(0.001)), faster];
  });
  return last.norm(2, 1).mean();
}

/** @type {Program} */
function monte_carlo(tf, paths = 8000, days = 60) {
  const returns = tf.randomNormal([paths, days], 0.0002, 0.012, "float32", 1);
  const prices = returns.cumsum(1).exp().mul(100);
  const payoff = prices.mean(1).sub(100).relu().mul(prices.greater(85).all(1));
  const [x, y] = tf.randomUniform([2, 300_000], 0, 1, "float32", 2).unstack();
  const resampled = take(tf, payoff, tf.randomUniformInt([30, paths], 0, paths, 3)).mean(1);
  const hits = x.square().add(y.square()).less(1).toFloat();
  return payoff.mean().add(tf.moments(resampled).variance.sqrt()).add(hits.mean().mul(4));
}

/** @type {Program} */
function k_means(tf, n = 20_000, k = 8, steps = 4) {
  const points = tf.randomNormal([n, 3], 0, 1, "float32", 1);
  const last = iterate(tf, steps, points.slice(0, k), (centres) => {
    const labels = points.expandDims(1).squaredDifference(centres).sum(2).sqrt().argMin(1);
    const members = tf.oneHot(labels, k).toFloat();
    return members.matMul(points, true).div(members.sum(0).expandDims(1));
  });
  return last.abs().sum();
}

/**
 * Whole numbers in float32, for which it has SIMD kernels. It has no narrow integers.
 * The colours are separate planes, because it is slow to broadcast along a short axis.
 * @type {Program}
 */
function edge_filter(tf, height = 540, width = 960) {
  const planes = [1, 2, 3].map((seed) =>
    tf.randomUniform([height, width], 0, 256, "float32", seed).floor(),
  );
  const grey = tf.addN(planes).div(3).floor();
  const across = grey.slice([0, 2]).sub(grey.slice([0, 0], [height, width - 2]));
  const down = grey.slice(2).sub(grey.slice(0, height - 2));
  /** @type {(f: any, row: number, column: number) => any} */
  const from = (f, row, column) => f.slice([row, column], [height - 2, width - 2]);
  const gx = from(across, 0, 0)
    .add(from(across, 1, 0).mul(2))
    .add(from(across, 2, 0));
  const gy = from(down, 0, 0)
    .add(from(down, 0, 1).mul(2))
    .add(from(down, 0, 2));
  const edges = gx.abs().add(gy.abs()).clipByValue(0, 255);
  const upsideDown = take(tf, edges, tf.range(height - 3, -1, -1, "int32"));
  const strong = edges.greater(200).logicalAnd(upsideDown.greater(50));
  const white = strong.toFloat().mul(255).pad(BORDER);
  const [red, green, blue] = planes.map((plane) => plane.maximum(white));
  // By rows, since one running sum in float32 would lose precision.
  /** @type {(x: any) => any} */
  const mean = (x) => x.mean(1).mean();
  return mean(tf.where(strong, edges, edges.div(2).floor())).add(
    mean(red.maximum(green).maximum(blue)),
  );
}

/**
 * It has no histogram, interp or uneven repeat. The bins are even, so one division serves those
 * and the search too, which is less work.
 * @type {Program}
 */
function histograms(tf, n = 300_000, count = 200) {
  const sample = tf.randomNormal([n], 0, 1, "float32", 1);
  const weights = tf.randomUniform([n], 0, 2, "float32", 2);
  const low = sample.min();
  const width = sample.max().sub(low).div(count);
  const place = sample.sub(low).div(width);
  const whole = place.floor().minimum(count - 1);
  const bins = whole.toInt();
  const shares = tf.bincount(bins, tf.zeros([0]), count).div(n);
  const above = take(tf, shares.cumsum(), bins);
  const equalised = above.add(
    place
      .sub(whole)
      .sub(1)
      .mul(take(tf, shares, bins)),
  );
  const positive = sample.greater(0).toFloat();
  const upperEdges = tf
    .range(1, count + 1)
    .mul(width)
    .add(low);
  return tf.addN([
    equalised.mul(positive).sum().div(positive.sum()),
    take(tf, tf.bincount(bins, weights, count), bins).mean(),
    tf.moments(take(tf, upperEdges, bins)).variance.sqrt(),
  ]);
}

/** @type {Program} */
function mandelbrot(tf, side = 300, steps = 25) {
  const [cx, cy] = tf.meshgrid(tf.linspace(-2, 0.6, side), tf.linspace(-1.2, 1.2, side));
  const first = [0, 0, 0].map(() => tf.zeros([side, side]));
  const [, , last] = iterate(tf, steps, first, ([x, y, counts]) => {
    const [xx, yy] = [x.square(), y.square()];
    const inside = xx.add(yy).less(4);
    return [
      tf.where(inside, xx.sub(yy).add(cx), x),
      tf.where(inside, x.mul(y).mul(2).add(cy), y),
      counts.add(inside),
    ];
  });
  return last.mean();
}

/**
 * It has no shifts or exclusive or, so arithmetic finds the bits.
 * @type {Program}
 */
function quantum_gates(tf, qubits = 16) {
  const size = 2 ** qubits;
  const first = [tf.ones([1]).pad([[0, size - 1]]), tf.zeros([size])];
  // A product is faster here than splitting and joining.
  const hadamard = tf.tensor([1, 1, 1, -1], [2, 2]).mul(Math.SQRT1_2);
  const mixed = iterate(tf, qubits, first, (state, qubit) =>
    state.map((part) => {
      const pairs = part.reshape([-1, 2, 2 ** qubit]).transpose([0, 2, 1]);
      const products = pairs.reshape([-1, 2]).matMul(hadamard);
      return products.reshape(pairs.shape).transpose([0, 2, 1]).flatten();
    }),
  );
  const index = tf.range(0, size);
  /** @type {(qubit: number) => any} */
  const above = (qubit) => index.mul(2 ** -qubit).floor();
  /** @type {(qubit: number) => any} */
  const bit = (qubit) => above(qubit).sub(above(qubit + 1).mul(2));
  const last = iterate(tf, qubits - 1, mixed, ([x, y], qubit) => {
    const isSet = bit(qubit);
    const angle = isSet.mul(0.3 * (qubit + 1));
    const [cos, sin] = [angle.cos(), angle.sin()];
    const jump = bit(qubit + 1)
      .sub(0.5)
      .mul(2 ** (qubit + 2));
    const flipped = index.sub(isSet.mul(jump)).toInt();
    const turned = [x.mul(cos).sub(y.mul(sin)), x.mul(sin).add(y.mul(cos))];
    return turned.map((part) => take(tf, part, flipped));
  });
  const backwards = tf.range(size - 1, -1, -1, "int32");
  return tf.addN(last.map((part) => part.add(take(tf, part, backwards)).square())).sum();
}

/** @type {Program} */
function heat(tf, n = 400, steps = 40) {
  const x = tf.linspace(0, 1, n);
  const first = x.sub(0.3).square().add(x.sub(0.4).square().expandDims(1)).mul(-40).exp();
  // Masks of full size are faster than broadcasting or concatenating.
  const free = tf.ones([n, n - 2]).pad([
    [0, 0],
    [1, 1],
  ]);
  const hot = tf.ones([n, 1]).pad([
    [0, 0],
    [0, n - 1],
  ]);
  const last = iterate(tf, steps, first, (u) => {
    const middle = inner(u);
    const next = middle.add(neighbours(tf, u).sub(middle.mul(4)).mul(0.2));
    return next.mirrorPad(BORDER, "symmetric").mul(free).add(hot);
  });
  return last.square().mean();
}

/** @type {Program} */
function cavity_flow(tf, n = 128, steps = 8, iterations = 20) {
  const [h, dt, viscosity] = [1 / (n - 1), 0.001, 0.01];
  const lid = tf.ones([1, n]).pad([
    [n - 1, 0],
    [0, 0],
  ]);
  const belowLid = tf.sub(1, lid);
  /** @type {(f: any) => any} */
  const dDx = (f) =>
    inner(f, 0, 1)
      .sub(inner(f, 0, -1))
      .div(2 * h);
  /** @type {(f: any) => any} */
  const dDy = (f) =>
    inner(f, 1, 0)
      .sub(inner(f, -1, 0))
      .div(2 * h);
  /** @type {(u: any, v: any) => any[]} */
  const walled = (u, v) => [u.pad(BORDER).add(lid), v.pad(BORDER)];
  /** @type {(f: any, u: any, v: any) => any} */
  const moved = (f, u, v) => {
    const middle = inner(f);
    const diffusion = neighbours(tf, f)
      .sub(middle.mul(4))
      .mul(viscosity / h ** 2);
    return middle.add(
      diffusion
        .sub(inner(u).mul(dDx(f)))
        .sub(inner(v).mul(dDy(f)))
        .mul(dt),
    );
  };
  const angle = tf.linspace(0, Math.PI, n).slice(1, n - 2);
  const swirl = tf.outerProduct(angle.mul(2).sin().mul(-0.5), angle.sin().square());
  const first = [...walled(swirl, swirl.transpose().neg()), tf.zeros([n, n])];
  const [u, v, p] = iterate(tf, steps, first, ([oldU, oldV, oldP]) => {
    const [u, v] = walled(moved(oldU, oldU, oldV), moved(oldV, oldU, oldV));
    const source = dDx(u)
      .add(dDy(v))
      .mul(h ** 2 / dt);
    const p = iterate(tf, iterations, oldP, (guess) => {
      const next = neighbours(tf, guess).sub(source).mul(0.25);
      return next.mirrorPad(BORDER, "symmetric").mul(belowLid);
    });
    return [...walled(inner(u).sub(dDx(p).mul(dt)), inner(v).sub(dDy(p).mul(dt))), p];
  });
  return u.square().add(v.square()).sqrt().mean().add(p.abs().mean());
}

/** @type {Record<string, Program>} */
const programs = {
  n_body,
  monte_carlo,
  k_means,
  edge_filter,
  histograms,
  mandelbrot,
  quantum_gates,
  heat,
  cavity_flow,
};

/** @type {(tf: any, name: string) => (() => Promise<number>) | undefined} */
export function open(tf, name) {
  if (!(name in programs)) return undefined;
  return async () => {
    // Other benchmarks choose WebGPU.
    if (tf.getBackend() !== "wasm") await tf.setBackend("wasm");
    return tf.tidy(() => programs[name](tf).dataSync()[0]);
  };
}
