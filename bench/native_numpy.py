"""Runs on the host: the seconds that native NumPy takes on one core, for the benchmarks.

OPENBLAS_NUM_THREADS=1 python bench/native_numpy.py build/assets/native.json
"""

import itertools
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from everyday import EVERYDAY
from lines import polynomial, stencil
from ordinary import PROGRAMS, STENCILS
from workloads import WORKLOADS, seconds

figures = {name: seconds(make()) for name, (make, _) in (WORKLOADS | EVERYDAY).items()}
for program in PROGRAMS + STENCILS:
    figures[program.__name__] = seconds(program)
    figures[f"{program.__name__} float32"] = seconds(partial(program, real=np.float32))
for make, side in itertools.product((stencil, polynomial), (150, 700)):
    figures[f"{make.__name__} {side}"] = seconds(make(side))
Path(sys.argv[1]).write_text(json.dumps(figures))
