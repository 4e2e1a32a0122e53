"""TF.js, ORT and jax-js as contenders. peers.js has their code."""

import contextlib
import functools
from functools import partial
from pathlib import Path

import js
import numpy as np
from pyodide.code import run_js
from pyodide.ffi import run_sync
from racing import Contender, check_product

import bridge
from bridge.adapters._onnx.graph import matmul
from tests import libraries


@functools.cache
def imported(url):
    return run_sync(run_js("(url) => import(url)")(url))


@functools.cache
def code(name="peers"):
    as_url = run_js("(text) => URL.createObjectURL(new Blob([text], {type: 'text/javascript'}))")
    return imported(as_url(Path(__file__).with_name(f"{name}.js").read_text()))


def jax_js():
    return imported(f"{js.site}/npm/{libraries.JAX_JS}")


def operand(array):
    """A copy that JavaScript owns."""
    with bridge.share(array) as lent:
        return lent.js.toMessage()


def _open(name, place, a, b):
    if name == "TF.js":
        run_sync(libraries.use(f"tfjs:{place}"))
        return code().tfjs(js.tf, operand(a), operand(b))
    if name.startswith("ORT"):
        ort = imported(libraries.ort_url(name.partition("/")[2]))
        model = operand(np.frombuffer(matmul(a.dtype.name), "u1")).data
        stacks = [operand(x.reshape(-1, *x.shape[-2:])) for x in (a, b)]
        return run_sync(code().onnx(ort, model, place, *stacks))
    return run_sync(code().jax(jax_js(), place, operand(a), operand(b)))


def _run(peer, count):
    run_sync(peer.run(count))


@contextlib.contextmanager
def contenders(place, a, b, repeats=1, names=None):
    """Each library's product of operands that it already holds, on "wasm" or "webgpu"."""
    names = names or ["TF.js", "ORT", "jax-js", *["ORT /webgpu"] * (place == "webgpu")]
    if place == "webgpu":
        # That bundle destroys its device along with its last session, unless one is kept.
        run_sync(libraries.use("onnx:webgpu/webgpu"))
    peers = {name: _open(name, place, a, b) for name in names}
    # jax-js holds every result of a sample at once.
    counts = dict.fromkeys(peers, repeats) | {"jax-js": min(repeats, 20)}
    yield {
        name: Contender(partial(_run, peer, counts[name]), repeats=counts[name])
        for name, peer in peers.items()
    }
    for peer in peers.values():
        result = bridge.from_js(run_sync(peer.result()))
        check_product(result.reshape(*a.shape[:-1], b.shape[-1]), a, b)
        if (pending := peer.dispose()) is not None:
            run_sync(pending)
