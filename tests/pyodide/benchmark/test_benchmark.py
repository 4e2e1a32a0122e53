"""`bridge.benchmark()`: what it reports, never how fast."""

import itertools
import json

import numpy as np
import pytest
from pyodide.code import run_js
from support import moved

import bridge
from bridge.benchmark import products, timing
from tests import libraries

HOSTILE = "<img src=x onerror=alert(1)> & </svg>"
elements_of = run_js("""(html) => {
    const {body} = new DOMParser().parseFromString(html, "text/html");
    return {tags: [...body.querySelectorAll("*")].map((x) => x.localName), text: body.textContent};
}""")


async def test_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr(products, "_SIDES", (8, 64))
    await libraries.use("tfjs:cpu")
    steps = []
    with bridge.install("simd"), moved() as change:
        report = await bridge.benchmark(max_bytes=10_000, progress=steps.append)
        assert bridge.info().installed == "simd"
    assert (change["live_shares"], change["gpu_bytes_live"]) == (0, 0)
    assert (steps[0], steps[-1]) == ("[1/8] transfers of 1 KiB", "[8/8] products on tfjs")
    assert {x.nbytes for x in report.transfers} == {1024, 8192, 10_000}
    assert {x.path: x.copies for x in report.transfers if "Pyodide" not in x.path} == {
        "memcpy": 1,
        "bridge.share": 0,
        "bridge.js_kernel": 0,
        "view.toMessage": 1,
        "bridge.from_js, shared": 0,
        "bridge.from_js": 1,
        "bridge.to_gpu": 1,
        "GPUArray.read": 1,
        "GPUArray.buffer, from_gpu_buffer": 0,
        "bridge.from_js, a frame": 1,
        "bridge.draw, an ndarray": 1,
        "bridge.to_gpu, a frame": 2,
        "bridge.draw, a GPUArray": 3,
        "tfjs.to_tensor, read": 2,
    }
    assert all(word in str(report) for word in ("to_js", "to_py", "getBuffer", "assign_to", "GB/s"))
    assert report.to_json(tmp_path / "report.json") == (tmp_path / "report.json").read_text()
    saved = json.loads(report.to_json())
    assert "Chrome" in saved["hardware"]["browser"]
    assert bridge.info().adapter["vendor"] in saved["hardware"]["gpu"]
    listed = sorted(x["backend"] for x in saved["break_even"])
    assert listed == ["simd", "tfjs", "threads", "webgpu"]
    assert all(x["seconds"] > 0 < x["gb_per_second"] for x in saved["transfers"])

    report.hardware["gpu"] = HOSTILE
    report.transfers.append(report.transfers[0]._replace(path=HOSTILE))
    page = elements_of(report._repr_html_())
    assert {"svg", "polyline", "table"} <= set(page.tags)
    assert "img" not in page.tags
    assert page.text.count(HOSTILE) == 3


def test_a_backend_pays_from_where_it_stays_ahead():
    theirs = {4: 2, 8: 2, 16: 2, 32: 9}
    assert products._ahead_from({4: 1, 8: 3, 16: 1, 32: 1, 64: 5}, theirs) == 16
    assert products._ahead_from({4: 1, 8: 1, 16: 9}, theirs) is None


@pytest.mark.parametrize("stalls_at", range(4))
async def test_a_stall_does_not_make_a_fast_call_take_no_time(monkeypatch, stalls_at):
    ticks, calls = [0], itertools.count()

    def call():
        ticks[0] += 200_000 if next(calls) == stalls_at else 1

    monkeypatch.setattr(timing, "perf_counter", lambda: ticks[0] // 100 * 1e-4)
    assert await timing.seconds(call) == pytest.approx(1e-6, rel=0.02)


async def test_a_size_that_makes_no_sense():
    with pytest.raises(ValueError, match="1024 or more"):
        await bridge.benchmark(max_bytes=0)


def test_text_in_a_profile_stays_text():
    odd = type(
        HOSTILE, (), {"__array__": lambda *_, **__: np.ones((300, 300)), "shape": (300, 300)}
    )
    with bridge.install(), bridge.profile() as seen:
        np.dot(np.ones((300, 300)), odd())
    page = elements_of(seen._repr_html_())
    assert HOSTILE in page.text
    assert "img" not in page.tags
