"""Times the user's code on stock NumPy and under `install()`, and claims only what that shows."""

import contextlib
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np

import bridge
from bridge.benchmark import timing
from bridge.core.profiling import Profile
from playground import page
from playground.outcome import Outcome, Share
from playground.program import Program

# Smaller ratios than this come and go with the machine's mood.
_LEAST_DIFFERENCE = 1.1


@contextlib.contextmanager
def _in_a_copy_of_the_folder() -> Iterator[None]:
    """So that each run finds the same files."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(os.getcwd(), copy, dirs_exist_ok=True)
        with contextlib.chdir(copy):
            yield


@contextlib.contextmanager
def _on_stock() -> Iterator[None]:
    """The code's own `install()` changes nothing, and `bridge.numpy` is NumPy."""
    with patch.object(bridge, "install", lambda *_, **__: contextlib.nullcontext()):
        if "bridge.numpy" not in sys.modules:
            yield
            return
        ours = {
            x: y for x, y in sys.modules.items() if re.fullmatch(r"bridge\.numpy(\.[a-z].*)?", x)
        }
        sys.modules.update({name: sys.modules[name.removeprefix("bridge.")] for name in ours})
        try:
            with patch.object(bridge, "numpy", np):
                yield
        finally:
            sys.modules.update(ours)


@contextlib.contextmanager
def _turn(name: str, setting: Callable[[], Any]) -> Iterator[None]:
    page.progress(f"Timing {name}…")
    with _in_a_copy_of_the_folder(), page.muted(), setting():
        yield


async def _watched(program: Program) -> tuple[Profile, float, bool]:
    """The profile, the seconds, and whether any of the work was ours."""
    uploaded = bridge.stats()["bytes_uploaded"]
    with _in_a_copy_of_the_folder(), bridge.profile() as seen:
        started = perf_counter()
        await program.run()
        seconds = perf_counter() - started
    is_routed = any(call.backend != "numpy" for call in seen.calls)
    used_the_gpu = bridge.stats()["bytes_uploaded"] > uploaded
    return seen, seconds, bool(is_routed or seen.loops or used_the_gpu)


def _verdict(stock: list[float], ours: list[float]) -> str:
    ratio = timing.speed_up(stock, ours)
    slower, faster = (stock, ours) if ratio > 1 else (ours, stock)
    is_consistent = all(x > y for x, y in zip(slower, faster, strict=True))
    if max(ratio, 1 / ratio) < _LEAST_DIFFERENCE:
        return "No difference could be measured."
    if not is_consistent:
        return "The timings were too noisy to say which is faster. Try again on an idle device."
    return f"{ratio:.1f}× the speed of stock NumPy." if ratio > 1 else f"{1 / ratio:.1f}× as slow."


async def compare(program: Program) -> Outcome:
    page.progress("Running with bridge…")
    with bridge.install():
        *_, is_accelerated = await _watched(program)
    if not is_accelerated:
        return Outcome(verdict="Nothing in this code was accelerated, so there is no speed-up.")
    page.progress("Running on stock NumPy…")
    with page.muted(), _on_stock():
        *_, needs_bridge = await _watched(program)
    if needs_bridge:
        return Outcome(verdict="This code calls bridge itself, so it has no stock run to compare.")

    settings: dict[str, Callable[[], Any]] = {"stock NumPy": _on_stock, "bridge": bridge.install}
    turns = {name: partial(_turn, name, setting) for name, setting in settings.items()}
    times = await timing.in_turns(program.run, turns)
    outcome = Outcome(verdict=_verdict(*times.values()))
    outcome.times = [
        Share(what=name, where="", isOurs=name == "bridge", seconds=statistics.median(samples))
        for name, samples in times.items()
    ]
    with page.muted(), bridge.install():
        seen, seconds, _ = await _watched(program)
    outcome.add_profile(seen, seconds)
    outcome.notes.append("The times are of warm runs with no profile. The shares are of one more.")
    return outcome
