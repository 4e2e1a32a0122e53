"""Runs on the host: the seconds that native NumPy takes on one core, for the benchmarks.

OPENBLAS_NUM_THREADS=1 python bench/native_numpy.py build/assets/native.json
"""

import itertools
import json
import statistics
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from everyday import EVERYDAY
from lines import polynomial, stencil
from ordinary import PROGRAMS, STENCILS
from scientific import SCIENTIFIC
from workloads import WORKLOADS


def seconds(call):
    count = max(int(0.03 / timeit.timeit(call, number=1)), 1)
    return statistics.median(timeit.repeat(call, number=count, repeat=5)) / count


figures = {name: seconds(make()) for name, (make, _) in (WORKLOADS | EVERYDAY | SCIENTIFIC).items()}
for program in PROGRAMS + STENCILS:
    figures[program.__name__] = seconds(program)
    figures[f"{program.__name__} float32"] = seconds(partial(program, real=np.float32))
for make, side in itertools.product((stencil, polynomial), (150, 700)):
    figures[f"{make.__name__} {side}"] = seconds(make(side))
Path(sys.argv[1]).write_text(json.dumps(figures))
