"""Products of data that is already on a hardware GPU."""

import itertools
import math
from functools import partial

import numpy as np
import peers
import pytest
from racing import Contender, check_product, host_figures, installed, operands

import bridge

pytestmark = pytest.mark.usefixtures("gpu")

# name: batch, rows, depth, columns, and the least speed over the fastest peer
CASES = {
    "n=1024": ((), 1024, 1024, 1024, None),
    "n=2048": ((), 2048, 2048, 2048, 1.6),
    "n=3001": ((), 3001, 3001, 3001, 1.3),
    "n=4096": ((), 4096, 4096, 4096, 1.6),
    "scores 96×512×64×512": ((96,), 512, 64, 512, 1.3),
    "mixing 96×512×512×64": ((96,), 512, 512, 64, 1.3),
    "scores 384×128×32×128": ((384,), 128, 32, 128, 1.3),
    "MLP 4096×384×1536": ((), 4096, 384, 1536, None),
    "vector 1×4096×4096": ((), 1, 4096, 4096, None),
    "prompt 32×768×3072": ((), 32, 768, 3072, 1.3),
    "deep 64×65536×64": ((), 64, 65536, 64, None),
}


def resident(a, b, repeats):
    a_there, b_there = bridge.to_gpu(a), bridge.to_gpu(b)
    check_product(a_there @ b_there, a, b)

    def call():
        for _ in range(repeats):
            last = a_there @ b_there
        last[(0,) * last.ndim].item()

    return Contender(call, repeats=repeats)


@pytest.mark.parametrize("case", CASES)
def test_resident(race, target, case):
    batch, m, k, n, least = CASES[case]
    a, b = operands((*batch, m, k), (*batch, k, n))
    flops = 2 * math.prod(batch) * m * k * n
    repeats = int(np.clip(6e12 / flops, 10, 100))
    with peers.contenders("webgpu", a, b, repeats) as others:
        times = race({"bridge": resident(a, b, repeats), **others}, rounds=5, seconds=0)
    ours = times.pop("bridge")
    target("TFLOP/s", flops / ours / 1e12)
    best = min(times, key=times.get)
    target(f"speed over {best}", times[best] / ours, least)
    if case == "n=4096" and (theirs := host_figures("cublas").get(str(n))):
        target("share of cuBLAS's speed", theirs / ours, least=0.8)


def test_float64_at_2048(race, target):
    a, b = operands((2048, 2048), (2048, 2048), dtype="f8")
    check_product(bridge.matmul(a, b, backend="webgpu"), a, b)
    on_cpu = installed("simd", lambda: a @ b, warm=lambda: a[:99] @ b, rounds=3)
    times = race({"simd": on_cpu, "webgpu": installed("webgpu", lambda: a @ b)}, rounds=7)
    target("ndarray to ndarray, speed over simd", times["simd"] / times["webgpu"], least=10)


AUTO_GRID = [
    *(((), side, side, side) for side in (8, 32, 96, 160, 224, 288, 384, 512, 768, 1024)),
    *(((), m, k, n) for m in (1, 8, 32, 128) for k, n in ((768, 768), (768, 3072))),
    *(((count,), m, k, m) for count, m, k in ((12, 128, 64), (96, 128, 32), (2000, 16, 16))),
    ((), 64, 16384, 64),
    ((), 2048, 8, 2048),
    ((), 12544, 147, 64),
]


def test_auto_against_the_best_backend(race, target):
    ratios = {}
    for dtype, (batch, m, k, n) in itertools.product(("f4", "f8"), AUTO_GRID):
        a, b = operands((*batch, m, k), (*batch, k, n), dtype=dtype)
        names = ["auto", "simd", "webgpu", *["numpy"] * (m * k * n < 10**6)]
        case, product = f"{dtype} {(*batch, m, k, n)}", partial(np.matmul, a, b)
        with bridge.install(suspend=True):
            check_product(product(), a, b)
        times = race({x: installed(x, product) for x in names}, case, rounds=5, seconds=0.004)
        ratios[case] = times.pop("auto") / min(times.values())
    for case in [case for case, ratio in ratios.items() if ratio > 1.25]:
        target(f"{case}, time over the best", ratios[case])
    within = np.mean([ratio <= 1.25 for ratio in ratios.values()])
    target(f"share of {len(ratios)} cases within 1.25×", within, least=0.95)
