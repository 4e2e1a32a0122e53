"""Runs on the host: the seconds that native NumPy takes on one core, for bench_families.py.

OPENBLAS_NUM_THREADS=1 python bench/native_numpy.py build/assets/native.json
"""

import json
import statistics
import sys
import timeit
from pathlib import Path

from everyday import EVERYDAY
from ordinary import PROGRAMS
from workloads import WORKLOADS


def seconds(call):
    count = max(int(0.03 / timeit.timeit(call, number=1)), 1)
    return statistics.median(timeit.repeat(call, number=count, repeat=5)) / count


figures = {name: seconds(make()) for name, (make, _) in (WORKLOADS | EVERYDAY).items()}
Path(sys.argv[1]).write_text(json.dumps(figures | {x.__name__: seconds(x) for x in PROGRAMS}))
