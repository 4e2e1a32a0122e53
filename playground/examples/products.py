# One layer of attention, in plain NumPy. Try Compare.
import numpy as np

rng = np.random.default_rng(0)
x = rng.standard_normal((4, 200, 300), np.float32)
weights = rng.standard_normal((3, 1, 300, 300), np.float32) / 17

query, key, value = x @ weights
scores = np.einsum("bqd,bkd->bqk", query, key) / 17
odds = np.exp(scores - scores.max(-1, keepdims=True))
mixed = odds / odds.sum(-1, keepdims=True) @ value

print(mixed.shape, f"standard deviation {mixed.std():.3f}")
