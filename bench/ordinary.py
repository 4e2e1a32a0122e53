"""Programs as a scientist writes them. They need only NumPy, so that the host can time them too.

Each computes in the dtype `real`, or in its complex counterpart, and returns a checksum.
"""

import numpy as np


def fluid(real=np.float64, n=192, steps=6):
    """Two-dimensional turbulence, by a spectral method."""
    k = np.fft.fftfreq(n, 1 / n).astype(real)
    kx, ky = k[:, None], np.fft.rfftfreq(n, 1 / n).astype(real)[None, :]
    k2 = kx**2 + ky**2
    inverse = np.where(k2 > 0, 1 / np.maximum(k2, 1), 0)
    kept = (abs(kx) < n / 3) & (ky < n / 3)
    w = np.fft.rfft2(np.random.default_rng(0).standard_normal((n, n), real)) * kept
    for _ in range(steps):
        psi = w * inverse
        u, v = np.fft.irfft2(1j * ky * psi), np.fft.irfft2(-1j * kx * psi)
        wx, wy = np.fft.irfft2(1j * kx * w), np.fft.irfft2(1j * ky * w)
        w = (w - 0.01 * np.fft.rfft2(u * wx + v * wy) * kept) / (1 + 1e-5 * k2)
    return (np.abs(w) ** 2 * inverse).sum()


def n_body(real=np.float64, n=400, steps=4):
    rng = np.random.default_rng(0)
    position, mass = rng.standard_normal((n, 3), real), rng.random(n, real)
    velocity = np.zeros((n, 3), real)
    for _ in range(steps):
        apart = position[None, :, :] - position[:, None, :]
        pull = mass * ((apart**2).sum(axis=2) + 0.01) ** -1.5
        velocity += 0.001 * (apart * pull[:, :, None]).sum(axis=1)
        position += 0.001 * velocity
    return np.linalg.norm(velocity, axis=1).mean()


def spectrogram(real=np.float64, seconds=10, rate=22050, window=1000):
    t = np.arange(seconds * rate, dtype=real) / rate
    noise = 0.1 * np.random.default_rng(0).standard_normal(t.size, real)
    sound = np.sin(2 * np.pi * (200 + 90 * t) * t) + noise
    starts = np.arange(0, t.size - window, window // 4)
    taper = np.hanning(window).astype(real)
    spectra = np.fft.rfft(sound[starts[:, None] + np.arange(window)] * taper)
    decibels = 20 * np.log10(np.abs(spectra) + 1e-9)
    return decibels.max(axis=1).mean() + np.cos(np.angle(spectra)).mean()


def monte_carlo(real=np.float64, paths=8000, days=60):
    """An Asian option with a barrier, and an estimate of π."""
    rng = np.random.default_rng(0)
    returns = 0.0002 + 0.012 * rng.standard_normal((paths, days), real)
    prices = 100 * np.exp(np.cumsum(returns, axis=1))
    payoff = np.maximum(prices.mean(axis=1) - 100, 0) * (prices > 85).all(axis=1)
    x, y = rng.random((2, 300_000), real)
    resampled = payoff[rng.integers(0, paths, (30, paths))].mean(axis=1)
    return payoff.mean() + resampled.std() + 4 * (x**2 + y**2 < 1).mean(dtype=real)


def k_means(real=np.float64, n=20_000, k=8, steps=4):
    points = np.random.default_rng(0).standard_normal((n, 3), real)
    centres = points[:k]
    for _ in range(steps):
        labels = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        centres = np.array([points[labels == j].mean(axis=0) for j in range(k)])
    return abs(centres).sum()


def edge_filter(real=np.float64, height=540, width=960):
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)
    grey = (image.sum(axis=2) // 3).astype(np.int16)
    across, down = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    edges = np.clip(np.abs(gx) + np.abs(gy), 0, 255).astype(np.uint8)
    strong = (edges > 200) & (edges[::-1] > 50)
    image[1:-1, 1:-1][strong] = 255
    return np.where(strong, edges, edges // 2).mean(dtype=real) + image.max(axis=2).mean(dtype=real)


def histograms(real=np.float64, n=300_000):
    """Equalise a sample, and average another by its bins."""
    rng = np.random.default_rng(0)
    sample, weights = rng.standard_normal(n, real), 2 * rng.random(n, real)
    counts, edges = np.histogram(sample, bins=200)
    # interp has only a float64 form.
    equalised = np.interp(sample, edges[1:], np.cumsum(counts) / n).astype(real, copy=False)
    bins, totals = np.searchsorted(edges, sample), np.zeros(202, real)
    np.add.at(totals, bins, weights)
    return equalised[sample > 0].mean() + totals[bins].mean() + np.repeat(edges[1:], counts).std()


def mandelbrot(real=np.float64, side=300, steps=25):
    x, y = np.linspace(-2, 0.6, side, dtype=real), np.linspace(-1.2, 1.2, side, dtype=real)
    c = x + 1j * y[:, None]
    z, counts = np.zeros_like(c), np.zeros(c.shape, int)
    for _ in range(steps):
        inside = np.abs(z) < 2
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return counts.mean(dtype=real)


def quantum_gates(real=np.float64, qubits=16):
    """A layer of Hadamard gates, then of phases and controlled NOTs."""
    state, index = np.zeros(2**qubits, np.result_type(real, 1j)), np.arange(2**qubits)
    state[0] = 1
    for qubit in range(qubits):
        pairs = state.reshape(-1, 2, 2**qubit)
        low, high = pairs[:, 0], pairs[:, 1]
        state = (np.stack([low + high, low - high], axis=1) / np.sqrt(real(2))).ravel()
    for qubit in range(qubits - 1):
        is_set = (index >> qubit) & 1
        state = state * np.exp(0.3j * (qubit + 1) * is_set.astype(real))
        state = state[index ^ (is_set << (qubit + 1))]
    return (np.abs(state + state[::-1]) ** 2).sum()


def heat(real=np.float64, n=400, steps=40):
    """A warm spot on a plate that has a hot side, a cold side and two insulated ones."""
    x = np.linspace(0, 1, n, dtype=real)
    u = np.exp(-40 * ((x - 0.3) ** 2 + (x[:, None] - 0.4) ** 2))
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.2 * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )
        u[0], u[-1] = u[1], u[-2]
        u[:, 0], u[:, -1] = 1, 0
    return (u**2).mean()


def cavity_flow(real=np.float64, n=128, steps=8, iterations=20):
    """Navier–Stokes in a box with a sliding lid, by projection with Jacobi's iteration."""
    h, dt, viscosity = 1 / (n - 1), 0.001, 0.01

    def d_dx(f):
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)

    def d_dy(f):
        return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)

    def neighbours(f):
        return f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2]

    def change(f, u, v):
        diffusion = viscosity / h**2 * (neighbours(f) - 4 * f[1:-1, 1:-1])
        return dt * (diffusion - u[1:-1, 1:-1] * d_dx(f) - v[1:-1, 1:-1] * d_dy(f))

    # A start from rest would fill float32 with subnormal numbers, which some CPUs are slow at.
    angle = np.linspace(0, np.pi, n, dtype=real)[1:-1]
    swirl = -0.5 * np.sin(2 * angle)[:, None] * np.sin(angle) ** 2
    u, v, p = (np.zeros((n, n), real) for _ in range(3))
    u[1:-1, 1:-1], v[1:-1, 1:-1] = swirl, -swirl.T
    u[-1] = 1
    for _ in range(steps):
        du, dv = change(u, u, v), change(v, u, v)
        u[1:-1, 1:-1] += du
        v[1:-1, 1:-1] += dv
        source = h**2 / dt * (d_dx(u) + d_dy(v))
        for _ in range(iterations):
            p[1:-1, 1:-1] = (neighbours(p) - source) / 4
            p[:, 0], p[:, -1] = p[:, 1], p[:, -2]
            p[0], p[-1] = p[1], 0
        u[1:-1, 1:-1] -= dt * d_dx(p)
        v[1:-1, 1:-1] -= dt * d_dy(p)
    return np.sqrt(u**2 + v**2).mean() + abs(p).mean()


PROGRAMS = [
    fluid, n_body, spectrogram, monte_carlo, k_means, edge_filter, histograms, mandelbrot,
    quantum_gates,
]  # fmt: skip
STENCILS = [heat, cavity_flow]
