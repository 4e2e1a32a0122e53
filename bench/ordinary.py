"""Programs as a scientist writes them. They need only NumPy, so that the host can time them too."""

import numpy as np


def fluid(n=192, steps=6):
    """Two-dimensional turbulence, by a spectral method."""
    k = np.fft.fftfreq(n, 1 / n)
    kx, ky = k[:, None], np.fft.rfftfreq(n, 1 / n)[None, :]
    k2 = kx**2 + ky**2
    inverse = np.where(k2 > 0, 1 / np.maximum(k2, 1), 0)
    kept = (abs(kx) < n / 3) & (ky < n / 3)
    w = np.fft.rfft2(np.random.default_rng(0).standard_normal((n, n))) * kept
    for _ in range(steps):
        psi = w * inverse
        u, v = np.fft.irfft2(1j * ky * psi), np.fft.irfft2(-1j * kx * psi)
        wx, wy = np.fft.irfft2(1j * kx * w), np.fft.irfft2(1j * ky * w)
        w = (w - 0.01 * np.fft.rfft2(u * wx + v * wy) * kept) / (1 + 1e-5 * k2)
    return (np.abs(w) ** 2 * inverse).sum()


def n_body(n=400, steps=4):
    rng = np.random.default_rng(0)
    position, velocity, mass = rng.standard_normal((n, 3)), np.zeros((n, 3)), rng.random(n)
    for _ in range(steps):
        apart = position[None, :, :] - position[:, None, :]
        pull = mass * ((apart**2).sum(axis=2) + 0.01) ** -1.5
        velocity += 0.001 * (apart * pull[:, :, None]).sum(axis=1)
        position += 0.001 * velocity
    return np.linalg.norm(velocity, axis=1).mean()


def spectrogram(seconds=10, rate=22050, window=1000):
    t = np.arange(seconds * rate) / rate
    sound = np.sin(2 * np.pi * (200 + 90 * t) * t) + np.random.default_rng(0).normal(0, 0.1, t.size)
    starts = np.arange(0, t.size - window, window // 4)
    spectra = np.fft.rfft(sound[starts[:, None] + np.arange(window)] * np.hanning(window))
    decibels = 20 * np.log10(np.abs(spectra) + 1e-9)
    return decibels.max(axis=1).mean() + np.cos(np.angle(spectra)).mean()


def monte_carlo(paths=8000, days=60):
    """An Asian option with a barrier, and an estimate of π."""
    rng = np.random.default_rng(0)
    prices = 100 * np.exp(np.cumsum(0.0002 + 0.012 * rng.standard_normal((paths, days)), axis=1))
    payoff = np.maximum(prices.mean(axis=1) - 100, 0) * (prices > 85).all(axis=1)
    x, y = rng.random((2, 300_000))
    resampled = payoff[rng.integers(0, paths, (30, paths))].mean(axis=1)
    return payoff.mean() + resampled.std() + 4 * (x**2 + y**2 < 1).mean()


def k_means(n=20_000, k=8, steps=4):
    points = np.random.default_rng(0).standard_normal((n, 3))
    centres = points[:k]
    for _ in range(steps):
        labels = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        centres = np.array([points[labels == j].mean(axis=0) for j in range(k)])
    return abs(centres).sum()


def edge_filter(height=540, width=960):
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)
    grey = (image.sum(axis=2) // 3).astype(np.int16)
    across, down = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    edges = np.clip(np.abs(gx) + np.abs(gy), 0, 255).astype(np.uint8)
    strong = (edges > 200) & (edges[::-1] > 50)
    image[1:-1, 1:-1][strong] = 255
    return np.where(strong, edges, edges // 2).mean() + image.max(axis=2).mean()


def histograms(n=300_000):
    """Equalise a sample, and average another by its bins."""
    rng = np.random.default_rng(0)
    sample, weights = rng.normal(size=n), rng.uniform(0, 2, n)
    counts, edges = np.histogram(sample, bins=200)
    equalised = np.interp(sample, edges[1:], np.cumsum(counts) / n)
    bins, totals = np.searchsorted(edges, sample), np.zeros(202)
    np.add.at(totals, bins, weights)
    return equalised[sample > 0].mean() + totals[bins].mean() + np.repeat(edges[1:], counts).std()


def mandelbrot(side=300, steps=25):
    c = np.linspace(-2, 0.6, side) + 1j * np.linspace(-1.2, 1.2, side)[:, None]
    z, counts = np.zeros_like(c), np.zeros(c.shape, int)
    for _ in range(steps):
        inside = np.abs(z) < 2
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return counts.mean()


def quantum_gates(qubits=16):
    """A layer of Hadamard gates, then of phases and controlled NOTs."""
    state, index = np.zeros(2**qubits, complex), np.arange(2**qubits)
    state[0] = 1
    for qubit in range(qubits):
        pairs = state.reshape(-1, 2, 2**qubit)
        low, high = pairs[:, 0], pairs[:, 1]
        state = (np.stack([low + high, low - high], axis=1) / np.sqrt(2)).ravel()
    for qubit in range(qubits - 1):
        is_set = (index >> qubit) & 1
        state = state * np.exp(0.3j * (qubit + 1) * is_set)
        state = state[index ^ (is_set << (qubit + 1))]
    return (np.abs(state + state[::-1]) ** 2).sum()


PROGRAMS = [
    fluid, n_body, spectrogram, monte_carlo, k_means, edge_filter, histograms, mandelbrot,
    quantum_gates,
]  # fmt: skip
