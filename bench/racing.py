"""What the `race` fixture times."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import bridge


class Contender(NamedTuple):
    call: Callable
    # Entered around each sample, outside the clock.
    within: Callable = contextlib.nullcontext
    # How many times one call does the work.
    repeats: int = 1
    # For a very slow contender: a smaller call that warms the same code, and fewer rounds.
    warm: Callable | None = None
    rounds: int = 99


def installed(backend, call, **options):
    return Contender(call, partial(bridge.install, backend), **options)
