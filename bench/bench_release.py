"""Fails where this wheel is slower than the last release's. They take turns, each in a Pyodide."""

import statistics

import guarded
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync
from racing import host_figures

MOST, SAMPLE_SECONDS = 1.15, 0.1

_start = run_js("""async (wheel) => {
    const { boot } = await import(`${site}/page/boot.js`);
    const outer = pyodide;
    const fresh = await boot({packages: ["autograd"], ...(wheel && {wheel: site + wheel})});
    globalThis.pyodide = outer;
    fresh.runPython("import sys; sys.path.append('bench'); import guarded");
    const timer = fresh.runPython("guarded.Timer()");
    return (method, ...args) => timer[method].callPromising(...args);
}""")


@pytest.fixture(scope="module")
def timers():
    release = host_figures("release/wheel")["name"]
    return [run_sync(_start(wheel)) for wheel in ("", f"/assets/release/{release}")]


def compare(timers, target, name, is_on_gpu):
    def ratios(turns):
        pairs = [[run_sync(x("seconds", SAMPLE_SECONDS)) for x in timers] for _ in range(turns)]
        return [ours / theirs for ours, theirs in pairs]

    for timer in timers:
        run_sync(timer("prepare", name, is_on_gpu))
    ratios(3)
    # A busy moment can spoil a few turns, so a suspect gets many.
    if (ratio := statistics.median(ratios(3))) > (1 + MOST) / 2:
        ratio = statistics.median(ratios(15))
    target("time over the release's", ratio)
    assert ratio <= MOST


@pytest.mark.parametrize("name", guarded.ON_CPU)
def test_cpu(timers, target, name):
    compare(timers, target, name, False)


@pytest.mark.parametrize("name", guarded.ON_GPU)
def test_gpu(gpu, timers, target, name):
    compare(timers, target, name, True)
