"""Runs on a host with PyTorch and CUDA: cuBLAS's float32 rate without TF32, for bench_gpu.py.

python bench/cublas.py build/assets/cublas.json
"""

import json
import statistics
import sys
from pathlib import Path
from time import perf_counter

import torch

torch.backends.cuda.matmul.allow_tf32 = False


def seconds(side, repeats=20):
    a, b = torch.randn(2, side, side, device="cuda")
    times = []
    for _ in range(9):
        torch.cuda.synchronize()
        started = perf_counter()
        for _ in range(repeats):
            a @ b
        torch.cuda.synchronize()
        times.append((perf_counter() - started) / repeats)
    return statistics.median(times)


Path(sys.argv[1]).write_text(json.dumps({side: seconds(side) for side in (2048, 4096)}))
