"""The programs of ordinary.py in TF.js and jax-js, in float32 on their wasm backends."""

import functools

import js
import peers
from pyodide.ffi import run_sync

from tests import libraries

# How far, relatively, a peer's checksum may be from NumPy's in float32.
TOLERANCES = {
    # Each library draws its own numbers, so these cover the spread between seeds.
    "fluid": 0.5,
    "n_body": 0.2,
    "spectrogram": 5e-4,
    "monte_carlo": 0.03,
    "k_means": 0.2,
    "edge_filter": 4e-3,
    "histograms": 0.12,
    # These differ only by rounding, most of it in the peers' long sums.
    "mandelbrot": 1e-4,
    "quantum_gates": 2e-4,
    "heat": 2e-4,
    "cavity_flow": 1e-5,
}


def _checksum(program):
    return float(run_sync(program()))


@functools.cache
def peers_for(name):
    """Calls that run the program once and return its checksum, for the libraries that can."""
    run_sync(libraries.use("tfjs:wasm"))
    programs = {
        "TF.js": peers.code("peer_ordinary_tfjs").open(js.tf, name),
        "jax-js": run_sync(peers.code("peer_ordinary_jax").open(peers.jax_js(), name)),
    }
    return {peer: functools.partial(_checksum, x) for peer, x in programs.items() if x is not None}
