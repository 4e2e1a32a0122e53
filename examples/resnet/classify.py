"""Classify a photograph with planer's ResNet-18, on stock NumPy and then under bridge."""

from time import perf_counter

import numpy as np

import bridge
from examples.resnet.network import fetch_arrays, resnet18

weights, given = await fetch_arrays("weights"), await fetch_arrays("input")
if not weights:
    print("No model hub was in reach: the weights are seeded, so the classes mean nothing.")
net = resnet18(weights)


def classify(runs: int) -> tuple[np.ndarray, float]:
    """The scores, and the median time after one run to warm up."""
    scores, times = net.forward(given["image"])[0], []
    for _ in range(runs):
        started = perf_counter()
        net.forward(given["image"])
        times.append(perf_counter() - started)
    return scores, float(np.median(times))


stock_scores, stock_seconds = classify(3)
bridge.install("simd")
scores, seconds = classify(9)
with bridge.profile() as profile:
    net.forward(given["image"])

np.testing.assert_allclose(scores, stock_scores, atol=1e-4 * abs(stock_scores).max())
odds = np.exp(scores - scores.max())
print("\nTop five classes:")
for rank, index in enumerate(np.argsort(-scores)[:5], 1):
    print(f"  {rank}. {odds[index] / odds.sum():6.1%}  {given['names'][index]}")
print(f"\nStock NumPy  {stock_seconds * 1e3:6.0f} ms")
print(f"bridge, CPU  {seconds * 1e3:6.0f} ms   {stock_seconds / seconds:.1f}× faster")
print(f"The scores differ by {abs(scores - stock_scores).max():.1e} at most.\n\n{profile}")
