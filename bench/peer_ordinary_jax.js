// The programs of ordinary.py in jax-js, in float32 on its wasm device. Each function compiles its
// steps once, and gives the program, which returns its checksum. Complex numbers are pairs.

/** @typedef {(jax: any) => () => any} Program */

const ALL = /** @type {number[]} */ ([]);
const [BEFORE, INNER, AFTER] = [[0, -2], [1, -1], [2]];

/** @type {(f: any) => any} */
const inner = (f) => f.slice(INNER, INNER);

/** @type {(f: any) => any} */
const neighbours = (f) =>
  f.ref
    .slice(AFTER, INNER)
    .add(f.ref.slice(BEFORE, INNER))
    .add(f.ref.slice(INNER, AFTER))
    .add(f.slice(INNER, BEFORE));

/**
 * For each cell of an n×n grid, the flat index of the nearest one in its interior. To take by it
 * repeats the edges, and is faster than concatenating.
 * @type {(np: any, n: number) => any}
 */
function nearestInner(np, n) {
  const line = np.clip(np.arange(-1, n - 1), 0, n - 3);
  return line.ref
    .slice(ALL, null)
    .mul(n - 2)
    .add(line);
}

/** @type {Program} */
function fluid({ numpy: np, random, jit, tree }, n = 192, steps = 6) {
  /** @type {(z: any, factor: any) => any} */
  const scaled = (z, factor) => ({ real: z.real.mul(factor.ref), imag: z.imag.mul(factor) });
  /** @type {(z: any, k: any) => any} */
  const derivative = (z, k) => np.fft.irfft2(scaled({ real: z.imag.neg(), imag: z.real }, k));
  const start = jit((/** @type {any} */ noise) => {
    const kx = np.fft.fftfreq(n, 1 / n).slice(ALL, null);
    const ky = np.fft.rfftfreq(n, 1 / n).slice(null, ALL);
    const k2 = np.square(kx.ref).add(np.square(ky.ref));
    const inverse = np.where(k2.ref.greater(0), np.reciprocal(np.maximum(k2.ref, 1)), 0);
    const kept = np.logicalAnd(np.abs(kx.ref).less(n / 3), ky.ref.less(n / 3)).astype(np.float32);
    return [scaled(np.fft.rfft2(noise), kept.ref), { kx, ky, k2, inverse, kept }];
  });
  const step = jit((/** @type {any} */ w, /** @type {any} */ { kx, ky, k2, inverse, kept }) => {
    const psi = scaled(tree.ref(w), inverse);
    const [u, v] = [derivative(tree.ref(psi), ky.ref), derivative(psi, kx.ref.neg())];
    const [wx, wy] = [derivative(tree.ref(w), kx), derivative(tree.ref(w), ky)];
    const carried = scaled(np.fft.rfft2(u.mul(wx).add(v.mul(wy))), kept.mul(0.01));
    const moved = { real: w.real.sub(carried.real), imag: w.imag.sub(carried.imag) };
    return scaled(moved, np.reciprocal(k2.mul(1e-5).add(1)));
  });
  const energy = jit((/** @type {any} */ w, /** @type {any} */ { inverse }) =>
    np.square(w.real).add(np.square(w.imag)).mul(inverse).sum(),
  );
  return () => {
    let [w, grid] = start(random.normal(random.key(0), [n, n]));
    for (let i = 0; i < steps; i++) w = step(w, tree.ref(grid));
    return energy(w, grid);
  };
}

/** @type {Program} */
function n_body({ numpy: np, random, jit }, n = 400, steps = 4) {
  const step = jit((/** @type {any[]} */ [position, velocity, mass]) => {
    const apart = position.ref.slice(null).sub(position.ref.slice(ALL, null));
    const squared = np.square(apart.ref).sum(2).add(0.01);
    const pull = mass.ref.div(squared.ref.mul(np.sqrt(squared)));
    const faster = velocity.add(
      apart
        .mul(pull.slice(ALL, ALL, null))
        .sum(1)
        .mul(0.001),
    );
    return [position.add(faster.ref.mul(0.001)), faster, mass];
  });
  const speed = jit((/** @type {any[]} */ [, velocity]) =>
    np.sqrt(np.square(velocity).sum(1)).mean(),
  );
  return () => {
    const keys = [...random.split(random.key(0))];
    let bodies = [random.normal(keys[0], [n, 3]), np.zeros([n, 3]), random.uniform(keys[1], [n])];
    for (let i = 0; i < steps; i++) bodies = step(bodies);
    return speed(bodies);
  };
}

/** @type {Program} */
function spectrogram({ numpy: np, random, jit }, seconds = 10, rate = 22050, window = 1000) {
  const size = seconds * rate;
  const record = jit((/** @type {any} */ key) => {
    const t = np.arange(size).astype(np.float32).div(rate);
    const phase = t.ref
      .mul(90)
      .add(200)
      .mul(2 * Math.PI)
      .mul(t);
    return np.sin(phase).add(random.normal(key, [size]).mul(0.1));
  });
  const analyse = jit((/** @type {any} */ sound, /** @type {any} */ taper) => {
    const starts = np.arange(0, size - window, window / 4);
    const frames = np.take(sound, starts.slice(ALL, null).add(np.arange(window)));
    const { real, imag } = np.fft.rfft(frames.mul(taper));
    const decibels = np.log10(np.hypot(real.ref, imag.ref).add(1e-9)).mul(20);
    return np
      .max(decibels, 1)
      .mean()
      .add(np.cos(np.atan2(imag, real)).mean());
  });
  return () => analyse(record(random.key(0)), np.hann(window));
}

/** @type {Program} */
function monte_carlo({ numpy: np, random, jit }, paths = 8000, days = 60) {
  const draw = jit((/** @type {any} */ key) =>
    random.normal(key, [paths, days]).mul(0.012).add(0.0002),
  );
  const payoffs = jit((/** @type {any} */ returns) => {
    const prices = np.exp(np.cumsum(returns, 1)).mul(100);
    return np.maximum(prices.ref.mean(1).sub(100), 0).mul(np.all(prices.greater(85), 1));
  });
  const estimate = jit((/** @type {any} */ payoff, /** @type {any[]} */ keys) => {
    const [x, y] = random.uniform(keys[0], [2, 300_000]);
    const picks = random.randint(keys[1], { minval: 0, maxval: paths, shape: [30, paths] });
    const resampled = np.take(payoff.ref, picks).mean(1);
    const hits = np.square(x).add(np.square(y)).less(1).astype(np.float32);
    return payoff.mean().add(np.std(resampled)).add(hits.mean().mul(4));
  });
  return () => {
    const [first, ...others] = random.split(random.key(0), 3);
    return estimate(payoffs(draw(first)), others);
  };
}

/** @type {Program} */
function k_means({ numpy: np, nn, random, jit }, n = 20_000, k = 8, steps = 4) {
  const assign = jit((/** @type {any} */ points, /** @type {any} */ centres) =>
    np.argmin(np.sqrt(np.square(points.slice(ALL, null).sub(centres)).sum(2)), 1),
  );
  const average = jit((/** @type {any} */ points, /** @type {any} */ labels) => {
    const members = nn.oneHot(labels, k).transpose();
    return np.matmul(members.ref, points).div(members.sum(1, { keepdims: true }));
  });
  return () => {
    const points = random.normal(random.key(0), [n, 3]);
    let centres = points.ref.slice([0, k]);
    for (let i = 0; i < steps; i++) centres = average(points.ref, assign(points.ref, centres));
    points.dispose();
    return np.abs(centres).sum();
  };
}

/**
 * In int32, which is the narrowest integer that it has.
 * @type {Program}
 */
function edge_filter({ numpy: np, random, jit }, height = 540, width = 960) {
  const toGrey = jit((/** @type {any} */ image) => image.sum(2).div(3));
  const sobel = jit((/** @type {any} */ grey) => {
    const across = grey.ref.slice(ALL, AFTER).sub(grey.ref.slice(ALL, BEFORE));
    const down = grey.ref.slice(AFTER).sub(grey.slice(BEFORE));
    const gx = across.ref
      .slice(BEFORE)
      .add(across.ref.slice(INNER).mul(2))
      .add(across.slice(AFTER));
    const gy = down.ref
      .slice(ALL, BEFORE)
      .add(down.ref.slice(ALL, INNER).mul(2))
      .add(down.slice(ALL, AFTER));
    return np.clip(np.abs(gx).add(np.abs(gy)), 0, 255);
  });
  /** @type {(x: any) => any} */
  const mean = (x) => x.sum().astype(np.float32).div(x.size);
  const mark = jit((/** @type {any} */ image, /** @type {any} */ edges) => {
    const strong = np.logicalAnd(edges.ref.greater(200), np.flip(edges.ref, 0).greater(50));
    const marked = np.where(np.pad(strong.ref, 1).slice(ALL, ALL, null), 255, image);
    return mean(np.where(strong, edges.ref, edges.div(2))).add(mean(np.max(marked, 2)));
  });
  return () => {
    const shape = [height, width, 3];
    const image = random.randint(random.key(0), { minval: 0, maxval: 256, shape });
    return mark(image.ref, sobel(toGrey(image)));
  };
}

/**
 * It has no histogram, searchsorted, interp or uneven repeat. The bins are even, so one division
 * serves all four, which is less work.
 * @type {Program}
 */
function histograms({ numpy: np, random, jit, grad }, n = 300_000, count = 200) {
  /**
   * Its scatter-add is offered only as the gradient of a gather.
   * @type {(bins: any, weights: any, size: number) => any}
   */
  const bincount = (bins, weights, size) =>
    grad((/** @type {any} */ x) => np.take(x, bins).mul(weights).sum())(np.zeros([size]));
  const locate = jit((/** @type {any} */ sample) => {
    const low = np.min(sample.ref);
    const width = np.max(sample.ref).sub(low.ref).div(count);
    const place = sample.sub(low.ref).div(width.ref);
    const bins = np.minimum(place.ref.astype(np.int32), count - 1);
    const upperEdges = np
      .arange(1, count + 1)
      .astype(np.float32)
      .mul(width)
      .add(low);
    return [bins.ref, place.sub(bins), upperEdges];
  });
  const summarise = jit((/** @type {any[]} */ [sample, weights, bins, fractions, upperEdges]) => {
    const shares = bincount(bins.ref, np.ones([n]), count).div(n);
    const above = np.take(np.cumsum(shares.ref), bins.ref);
    const equalised = above.add(fractions.sub(1).mul(np.take(shares, bins.ref)));
    const positive = sample.greater(0).astype(np.float32);
    return equalised
      .mul(positive.ref)
      .sum()
      .div(positive.sum())
      .add(np.take(bincount(bins.ref, weights, count), bins.ref).mean())
      .add(np.std(np.take(upperEdges, bins)));
  });
  return () => {
    const keys = [...random.split(random.key(0))];
    const sample = random.normal(keys[0], [n]);
    const weights = random.uniform(keys[1], [n], { maxval: 2 });
    return summarise([sample.ref, weights, ...locate(sample)]);
  };
}

/** @type {Program} */
function mandelbrot({ numpy: np, jit, tree }, side = 300, steps = 25) {
  const step = jit((/** @type {any[]} */ [x, y, counts], /** @type {any[]} */ [cx, cy]) => {
    const [xx, yy] = [np.square(x.ref), np.square(y.ref)];
    const inside = xx.ref.add(yy.ref).less(4);
    return [
      np.where(inside.ref, xx.sub(yy).add(cx), x.ref),
      np.where(inside.ref, x.mul(y.ref).mul(2).add(cy), y),
      counts.add(inside.astype(np.float32)),
    ];
  });
  return () => {
    const c = np.meshgrid([np.linspace(-2, 0.6, side), np.linspace(-1.2, 1.2, side)]);
    let state = [0, 0, 0].map(() => np.zeros([side, side]));
    for (let i = 0; i < steps; i++) state = step(state, tree.ref(c));
    const counts = state.pop();
    tree.dispose([state, c]);
    return counts.mean();
  };
}

/** @type {Program} */
function quantum_gates({ numpy: np, jit }, qubits = 16) {
  /** @type {(state: any[], qubit: number) => any[]} */
  const hadamard = (state, qubit) =>
    state.map((part) => {
      const pairs = part.reshape([-1, 2, 2 ** qubit]);
      const [low, high] = [pairs.ref.slice(ALL, 0), pairs.slice(ALL, 1)];
      return np
        .stack([low.ref.add(high.ref), low.sub(high)], 1)
        .mul(Math.SQRT1_2)
        .ravel();
    });
  /** @type {(state: any[], qubit: number) => any[]} */
  const entangle = ([x, y], qubit) => {
    const index = np.arange(2 ** qubits);
    const [shift, one] = [qubit, 1].map((value) => np.array(value, { dtype: np.int32 }));
    const isSet = np.bitwiseAnd(np.rightShift(index.ref, shift), one);
    const angle = isSet.ref.astype(np.float32).mul(0.3 * (qubit + 1));
    const [cos, sin] = [np.cos(angle.ref), np.sin(angle)];
    const flipped = np.bitwiseXor(index, isSet.mul(2 ** (qubit + 1)));
    return [
      np.take(x.ref.mul(cos.ref).sub(y.ref.mul(sin.ref)), flipped.ref),
      np.take(x.mul(sin).add(y.mul(cos)), flipped),
    ];
  };
  const gates = [hadamard, entangle].map((gate) => jit(gate, { staticArgnums: [1] }));
  const overlap = jit((/** @type {any[]} */ state) => {
    const [x, y] = state.map((part) => np.square(part.ref.add(np.flip(part))));
    return x.add(y).sum();
  });
  return () => {
    let state = [np.pad(np.ones([1]), [0, 2 ** qubits - 1]), np.zeros([2 ** qubits])];
    for (let qubit = 0; qubit < qubits; qubit++) state = gates[0](state, qubit);
    for (let qubit = 0; qubit < qubits - 1; qubit++) state = gates[1](state, qubit);
    return overlap(state);
  };
}

/** @type {Program} */
function heat({ numpy: np, jit, tree }, n = 400, steps = 40) {
  const start = jit((/** @type {any} */ x) => {
    const squared = np.square(x.ref.sub(0.3)).add(np.square(x.slice(ALL, null).sub(0.4)));
    const [free, hot] = [np.pad(np.ones([n - 2]), 1), np.pad(np.ones([1]), [0, n - 1])];
    return [np.exp(squared.mul(-40)), [nearestInner(np, n), free, hot]];
  });
  const diffuse = jit((/** @type {any} */ u) =>
    inner(u.ref).add(neighbours(u.ref).sub(inner(u).mul(4)).mul(0.2)),
  );
  const bound = jit((/** @type {any} */ u, /** @type {any[]} */ [nearest, free, hot]) =>
    np.take(u, nearest).mul(free).add(hot),
  );
  return () => {
    let [u, walls] = start(np.linspace(0, 1, n));
    for (let i = 0; i < steps; i++) u = bound(diffuse(u), tree.ref(walls));
    tree.dispose(walls);
    return np.square(u).mean();
  };
}

/** @type {Program} */
function cavity_flow({ numpy: np, jit, tree }, n = 128, steps = 8, iterations = 20) {
  const [h, dt, viscosity] = [1 / (n - 1), 0.001, 0.01];
  /** @type {(f: any) => any} */
  const dDx = (f) =>
    f.ref
      .slice(INNER, AFTER)
      .sub(f.slice(INNER, BEFORE))
      .div(2 * h);
  /** @type {(f: any) => any} */
  const dDy = (f) =>
    f.ref
      .slice(AFTER, INNER)
      .sub(f.slice(BEFORE, INNER))
      .div(2 * h);
  /** @type {(u: any, v: any) => any[]} */
  const walled = (u, v) => [
    np.concatenate([np.pad(u, { 0: [1, 0], 1: [1, 1] }), np.ones([1, n])]),
    np.pad(v, 1),
  ];
  /** @type {(f: any, flow: any[]) => any} */
  const moved = (f, [u, v]) => {
    const diffusion = neighbours(f.ref)
      .sub(inner(f.ref).mul(4))
      .mul(viscosity / h ** 2);
    const change = diffusion.sub(inner(u).mul(dDx(f.ref))).sub(inner(v).mul(dDy(f.ref)));
    return inner(f).add(change.mul(dt));
  };
  const start = jit((/** @type {any} */ angle) => {
    const swirl = np
      .sin(angle.ref.mul(2))
      .mul(-0.5)
      .slice(ALL, null)
      .mul(np.square(np.sin(angle)));
    const belowLid = np.pad(np.ones([n - 1, 1]), { 0: [0, 1] });
    return [walled(swirl.ref, swirl.transpose().neg()), [nearestInner(np, n), belowLid]];
  });
  const advance = jit((/** @type {any[]} */ [u, v]) =>
    walled(moved(u.ref, [u.ref, v.ref]), moved(v.ref, [u, v])),
  );
  const divergence = jit((/** @type {any[]} */ [u, v]) =>
    dDx(u)
      .add(dDy(v))
      .mul(h ** 2 / dt),
  );
  const relax = jit((/** @type {any} */ p, /** @type {any} */ source) =>
    neighbours(p).sub(source).mul(0.25),
  );
  const bound = jit((/** @type {any} */ p, /** @type {any[]} */ [nearest, belowLid]) =>
    np.take(p, nearest).mul(belowLid),
  );
  const project = jit((/** @type {any[]} */ [u, v], /** @type {any} */ p) =>
    walled(inner(u).sub(dDx(p.ref).mul(dt)), inner(v).sub(dDy(p).mul(dt))),
  );
  const summarise = jit((/** @type {any[]} */ [u, v], /** @type {any} */ p) =>
    np
      .sqrt(np.square(u).add(np.square(v)))
      .mean()
      .add(np.abs(p).mean()),
  );
  return () => {
    let [flow, walls] = start(np.linspace(0, Math.PI, n).slice(INNER));
    let p = np.zeros([n, n]);
    for (let i = 0; i < steps; i++) {
      flow = advance(flow);
      const source = divergence(tree.ref(flow));
      for (let j = 0; j < iterations; j++) p = bound(relax(p, source.ref), tree.ref(walls));
      source.dispose();
      flow = project(flow, p.ref);
    }
    tree.dispose(walls);
    return summarise(flow, p);
  };
}

/** @type {Record<string, Program>} */
const programs = {
  fluid,
  n_body,
  spectrogram,
  monte_carlo,
  k_means,
  edge_filter,
  histograms,
  mandelbrot,
  quantum_gates,
  heat,
  cavity_flow,
};

/** @type {(jax: any, name: string) => Promise<(() => Promise<number>) | undefined>} */
export async function open(jax, name) {
  await jax.init("wasm");
  const program = programs[name]?.(jax);
  if (!program) return undefined;
  return async () => {
    // Other benchmarks choose WebGPU.
    jax.defaultDevice("wasm");
    return (await program().data())[0];
  };
}
