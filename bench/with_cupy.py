"""Runs on a host with CuPy: its times for the work of bench_as_written.py.

python bench/with_cupy.py build/assets/cupy.json
"""

import json
import statistics
import sys
from functools import partial
from pathlib import Path
from time import perf_counter

import cupy
from swapping import with_numpy

large, ordinary = (with_numpy(name, cupy) for name in ("large", "ordinary"))


def seconds(call):
    times = []
    for _ in range(9):
        cupy.cuda.runtime.deviceSynchronize()
        started = perf_counter()
        call()
        cupy.cuda.runtime.deviceSynchronize()
        times.append(perf_counter() - started)
    return statistics.median(times)


calls = {name: partial(getattr(ordinary, name), **sizes) for name, sizes in large.SIZES.items()}
figures = {}
for name, call in (calls | {name: make() for name, make in large.CASES.items()}).items():
    try:
        figures[name] = seconds(call)
    except (TypeError, ValueError, NotImplementedError) as error:
        print(f"CuPy cannot run {name} as it is written: {error}")
Path(sys.argv[1]).write_text(json.dumps(figures))
