"""Runs on the host: the seconds that native NumPy takes on one core, for bench_families.py.

OPENBLAS_NUM_THREADS=1 python bench/native_numpy.py build/assets/native.json
"""

import json
import statistics
import sys
import timeit
from pathlib import Path

from workloads import WORKLOADS


def seconds(call):
    count = max(int(0.03 / timeit.timeit(call, number=1)), 1)
    return statistics.median(timeit.repeat(call, number=count, repeat=5)) / count


Path(sys.argv[1]).write_text(json.dumps({x: seconds(make()) for x, (make, _) in WORKLOADS.items()}))
