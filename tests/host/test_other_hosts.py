"""The self-test on each kind of host, with what is missing there and why."""

import json
import resource
import subprocess
import sys

import pytest

from tests.suites import SUITES
from tools import run

elsewhere = pytest.mark.elsewhere
CHECKS = ["hooks", "cpu_products", "sharing", "threads", "gpu_products", "gpu_arrays"]


@pytest.mark.parametrize(
    ("flags", "working", "route", "cause"),
    [
        (["--csp"], 2, ["simd", "no-gpu"], "lacks 'unsafe-eval'"),
        (["--node"], 4, ["simd", "no-gpu"], "no navigator.gpu"),
        pytest.param(["--worker", "--no-jspi"], 6, ["simd", "cannot-wait"], None, marks=elsewhere),
        (["--node-webgpu"], 6, None, None),
        pytest.param(["--firefox"], 6, ["webgpu", "requested"], None, marks=elsewhere),
        pytest.param(["--firefox", "--worker"], 6, ["webgpu", "requested"], None, marks=elsewhere),
        pytest.param(
            ["--firefox", "--gpu", "none"], 4, ["simd", "no-gpu"], "no nav", marks=elsewhere
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else None,
)
def test_the_self_test(capfd, flags, working, route, cause):
    assert run.main([*flags, "--timeout", "120", "tests/programs/any_host.py"]) == 0
    seen = json.loads(capfd.readouterr().out.splitlines()[-1])
    assert [seen[check] for check in CHECKS[:working]] == ["ok"] * working
    assert all(seen[x].startswith("unavailable") and cause in seen[x] for x in CHECKS[working:])
    # Whether Node has JSPI depends on its version.
    assert seen["route"] in (
        [route] if route else [["simd", "cannot-wait"], ["webgpu", "requested"]]
    )
    assert ("unsafe-eval" in seen["info"]) == (flags == ["--csp"])


@elsewhere
@pytest.mark.parametrize(
    "suite",
    ["install", "gpu_float64", "user_wgsl", "differential"],
)
def test_suites_in_firefox(suite):
    assert run.main(["--firefox", "pytest", "-q", SUITES[suite]]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_the_gpu_runs_out_of_memory():
    """In Node, since a browser's GPU process dies when its own allocator fails."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))

    command = [sys.executable, "-m", "tools.run", "--node-webgpu", "--timeout", "100"]
    command.append("tests/programs/out_of_memory.py")
    result = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)
    assert "The GPU ran out of memory" in result.stdout, result.stderr
    assert "recovered" in result.stdout, result.stderr
