"""Runs on the host: stores scikit-learn's digits, which are UCI's, by Alpaydin and Kaynak."""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

folder, digits = Path(sys.argv[1]), load_digits()
folder.mkdir(parents=True, exist_ok=True)
np.savez(folder / "digits.npz", images=digits.images.astype("u1"), labels=digits.target)
