"""The calls that bench_release.py times under both wheels. They use only what the docs show."""

import itertools
import operator
from functools import partial
from time import perf_counter

import js
import numpy as np
import programs
from by_hand import Network
from pyodide.ffi import run_sync
from racing import operands
from workloads import WORKLOADS

import bridge

# "Why is the sky blue?", as a user's turn
QUESTION = [1, 4093, 198, 4898, 314, 260, 6376, 4461, 47, 2, 198, 1, 520, 9531, 198]


def _installed(backend, make):
    def made():
        bridge.install(backend, suspend=True)
        return make()

    return made


def _product(m, k, n, dtype="f4", function=np.matmul):
    return lambda: partial(function, *operands((m, k), (k, n), dtype=dtype))


def _lending():
    array = np.ones(256, "f4")
    return lambda: bridge.share(array).__enter__().js.release()


def _then_read(function, *shapes, repeats=20):
    def made():
        arrays = [bridge.to_gpu(x) for x in operands(*shapes)]

        def call():
            for _ in range(repeats):
                last = function(*arrays)
            last[(0,) * last.ndim].item()

        return call

    return made


def _step(kind, wrap):
    program = kind(bridge.to_gpu)
    step = wrap(program.step)
    return lambda: step(program.argument).numpy()


def _network(wrap):
    rng = np.random.default_rng(0)
    batch = [
        bridge.to_gpu(x) for x in (rng.random((256, 28, 28), "f4"), rng.integers(10, size=256))
    ]
    step = wrap(Network(28, (32, 64), bridge.random.default_rng(0), bridge.to_gpu).step)
    return lambda: step(*batch, np.float32(1e-3)).item()


def generating(weights, wrap=None):
    """A call that gives SmolLM2's next token."""
    from examples.transformers import smollm2

    model = smollm2.Model(weights)
    model.step = wrap(model._step) if wrap else model.step
    return itertools.chain.from_iterable(model.reply(QUESTION) for _ in itertools.count()).__next__


def _smollm2(wrap):
    from examples.transformers import assets

    weights = run_sync(assets.fetch_weights("smollm2"))
    return generating({name: bridge.to_gpu(x) for name, x in weights.items()}, wrap)


SHAPES = [(4, 4, 4), (100, 100, 100), (1000, 1000, 1000), (32, 768, 3072), (1, 768, 3072)]
ON_CPU = {
    **{
        f"{dtype} product {shape}": _installed("simd", _product(*shape, dtype))
        for dtype, shape in itertools.product(("f4", "f8"), SHAPES)
    },
    "einsum": _installed("auto", _product(64, 64, 64, function=partial(np.einsum, "ij,jk"))),
    "product on threads": _installed("threads", _product(1500, 1500, 1500)),
    **{name: _installed("simd", make) for name, (make, _) in WORKLOADS.items()},
    "share": _lending,
    "from_js": lambda: partial(bridge.from_js, js.Float32Array.new(2**22)),
    "js_kernel": lambda: partial(bridge.js_kernel("x => x.data[0]"), np.ones(256)),
}
ON_GPU = {
    **{f"{x} product of ndarrays": _installed("webgpu", _product(*[2048] * 3, x)) for x in "fd"},
    "upload": lambda: partial(lambda x: bridge.to_gpu(x)[0].item(), np.ones(2**24, "f4")),
    "download": lambda: bridge.to_gpu(np.ones(2**24, "f4")).numpy,
    **{
        f"product {m, k, n}": _then_read(operator.matmul, (m, k), (k, n))
        for m, k, n in [(4096, 4096, 4096), (1024, 1024, 1024), (32, 768, 3072), (1, 4096, 4096)]
    },
    "small sums": _then_read(operator.add, (64, 64), (64, 64), repeats=480),
    "GELU": _then_read(lambda x: x * (1 + np.tanh(0.8 * (x + 0.04 * x * x * x))), (8192, 8192)),
    "softmax": _then_read(programs.softmax, (8192, 1024)),
    "cumsum": _then_read(np.cumsum, (2**24,), repeats=4),
    "sort": _then_read(np.sort, (2**24,), repeats=1),
    **{
        f"{name}, {way}": partial(make, wrap)
        for name, make in [
            ("decoder", partial(_step, programs.Decoder)),
            ("training", partial(_step, programs.Training)),
            ("stencil", partial(_step, programs.Stencil)),
            ("CNN", _network),
            ("SmolLM2", _smollm2),
        ]
        for way, wrap in [("eager", lambda f: f), ("jit", lambda f: bridge.jit(f))]
    },
}


class Timer:
    """One call at a time, in a Pyodide of its own."""

    def prepare(self, name, is_on_gpu):
        bridge.uninstall()
        self._call = None
        self._call = (ON_GPU if is_on_gpu else ON_CPU)[name]()

    def seconds(self, least):
        """Of one call, when it is repeated for so long."""
        started, count, loops = perf_counter(), 0, 1
        while not count or perf_counter() - started < least:
            for _ in range(loops):
                self._call()
            count, loops = count + loops, loops + loops // 4 + (loops < 4)
        return (perf_counter() - started) / count
