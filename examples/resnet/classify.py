"""Classify a photograph with planer's ResNet-18, on stock NumPy and then under bridge."""

from time import perf_counter

import numpy as np

import bridge
from examples.resnet.network import fetch_arrays, resnet18

weights, given = await fetch_arrays("weights"), await fetch_arrays("input")
if not weights:
    print("No model hub was in reach: the weights are seeded, so the classes mean nothing.")
net = resnet18(weights)


def classify() -> tuple[np.ndarray, float]:
    started = perf_counter()
    return net.forward(given["image"])[0], perf_counter() - started


# In turns, so that a slow moment hits both. The first round warms them up.
stock_runs, runs = [], []
for _ in range(6):
    stock_runs.append(classify())
    with bridge.install("simd"):
        runs += [classify() for _ in range(3)]
stock_scores, stock_seconds = stock_runs[0][0], np.median([time for _, time in stock_runs[1:]])
scores, seconds = runs[0][0], np.median([time for _, time in runs[3:]])
with bridge.install("simd"), bridge.profile() as profile:
    net.forward(given["image"])

np.testing.assert_allclose(scores, stock_scores, atol=1e-4 * abs(stock_scores).max())
odds = np.exp(scores - scores.max())
print("\nTop five classes:")
for rank, index in enumerate(np.argsort(-scores)[:5], 1):
    print(f"  {rank}. {odds[index] / odds.sum():6.1%}  {given['names'][index]}")
print(f"\nStock NumPy  {stock_seconds * 1e3:6.0f} ms")
print(f"bridge, CPU  {seconds * 1e3:6.0f} ms   {stock_seconds / seconds:.1f}× faster")
print(f"The scores differ by {abs(scores - stock_scores).max():.1e} at most.\n\n{profile}")
