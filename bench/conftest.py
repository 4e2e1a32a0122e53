"""The benchmarks run inside Pyodide, under `python -m tools.run pytest bench`.

pytest-benchmark calibrates, keeps the statistics and reports. Contenders are timed in turns, so
that a slow moment on the machine hits them all.
"""

import js
import pytest
from pyodide.ffi import run_sync
from racing import Contender

import bridge
from bridge.core.backends import registry

# Browsers coarsen their clocks, so a sample repeats its call for at least this long, by default.
SAMPLE_SECONDS = 0.03
verdicts = []


@pytest.fixture
def race(benchmark, request):
    """`race({name: contender})` gives each one's median seconds."""

    def run(contenders, case="", rounds=15, seconds=SAMPLE_SECONDS, listed=True):
        benchmark.group = f"{request.node.name.removeprefix('test_')} {case}".strip()
        benchmark._mode, benchmark._min_time = "race", seconds
        lanes = {}
        for name, given in contenders.items():
            contender = given if isinstance(given, Contender) else Contender(given)
            runner = benchmark._make_runner(contender.call, (), {})
            with contender.within():
                # V8 optimises a function only between calls.
                for _ in range(3):
                    (contender.warm or contender.call)()
                loops = (
                    1 if contender.warm or not seconds else benchmark._calibrate_timer(runner)[1]
                )
            benchmark.name, benchmark.fullname = name, f"{benchmark.group}: {name}"
            lanes[name] = contender, runner, loops, benchmark._make_stats(loops * contender.repeats)
        for turn in range(rounds):
            for contender, runner, loops, stats in lanes.values():
                if turn < contender.rounds:
                    with contender.within():
                        stats.update(runner(range(loops)))
        if not listed:
            del request.config._benchmarksession.benchmarks[-len(lanes) :]
        return {name: stats.stats.median for name, (*_, stats) in lanes.items()}

    return run


def _line(what, value, goal, remark):
    return f"{what:84} {value:9.2f}  {goal:8}{remark}"


@pytest.fixture
def target(request):
    """`target(what, value, least=…, most=…)` reports a figure beside its goal.

    Goals depend on the machine, so a miss fails nothing. bench_release.py guards against slowing.
    """

    def report(what, value, least=None, most=None):
        goal = f"≥ {least:g}" if least is not None else f"≤ {most:g}" if most is not None else ""
        is_met = (least is None or value >= least) and (most is None or value <= most)
        remark = "" if is_met else "short of its goal"
        verdicts.append((f"{request.node.name.removeprefix('test_')}: {what}", value, goal, remark))
        print(_line(*verdicts[-1]))

    return report


@pytest.fixture(autouse=True)
def _only_our_own_backends():
    """A library that one benchmark registers would be a candidate for `auto` in the next."""
    yield
    for name in ("tfjs", "onnx"):
        registry.pop(name, None)


@pytest.fixture
def gpu():
    from bridge.devices.webgpu import gpus

    run_sync(bridge.ready())
    if gpus.current() is None or gpus.require().software:
        pytest.skip("only a hardware GPU's times mean anything")
    return gpus.require()


@pytest.hookimpl(tryfirst=True)
def pytest_benchmark_generate_machine_info():
    return {"browser": js.navigator.userAgent, "adapter": bridge.info().adapter}


@pytest.hookimpl(tryfirst=True)
def pytest_benchmark_generate_commit_info():
    return {}


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section(f"figures and goals; GPU adapter: {bridge.info().adapter}")
    for verdict in verdicts:
        terminalreporter.write_line(_line(*verdict))
