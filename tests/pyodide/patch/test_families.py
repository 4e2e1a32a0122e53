"""install(only=...), and what a profile says of the families other than products."""

import re

import numpy as np
import pytest

import bridge
from bridge.patch import families, hooks

x = np.cos(np.arange(90_000.0) ** 2).reshape(300, 300)
POSITIVE = x > 0
WORK = {
    "linalg": ("linalg.solve", lambda: np.linalg.solve(x, x[0])),
    "elementwise": ("exp", lambda: np.exp(x)),
    "reductions": ("add.reduce", lambda: x.sum()),
    "sort": ("sort", lambda: np.sort(x)),
    "convolve": ("convolve", lambda: np.convolve(x.ravel(), x[0])),
    "fft": ("fft.rfft", lambda: np.fft.rfft(x)),
    "indexing": ("getitem", lambda: x[POSITIVE]),
    "random": ("random.random", lambda: np.random.default_rng(0).random(9999)),
}


def run_all():
    return [(x @ x).tobytes(), *(work().tobytes() for _, work in WORK.values())]


@pytest.mark.parametrize("family", ["products", *WORK])
def test_one_family_alone(family):
    expected = dict(zip(["products", *WORK], run_all(), strict=True))
    with bridge.install(only=[family], suspend=False), bridge.profile() as seen:
        results = dict(zip(expected, run_all(), strict=True))
        assert set(bridge.info().hooks.values()) == {"live"}
    assert list(seen.loops) == [name for key, (name, _) in WORK.items() if key == family]
    assert len(seen.calls) == (family == "products")
    assert [key for key in expected if key != family and results[key] != expected[key]] == []


@pytest.mark.parametrize("options", [{"backend": "numpy"}, {"only": []}], ids=str)
def test_none_is_stock_bit_for_bit_inside_another_block_too(options):
    expected = run_all()
    with bridge.install("simd"):
        assert run_all() != expected
        with bridge.install(**options), bridge.profile() as seen:
            assert run_all() == expected
    assert seen.loops == {}
    assert run_all() == expected


@pytest.mark.parametrize("backend", ["auto", "simd", "webgpu"])
def test_every_other_backend_turns_all_on_whatever_its_options(backend):
    with bridge.install(backend, strict=True, verify=True, min_flops=1e12):
        unwatched = [work().tobytes() for _, work in WORK.values()]
        with bridge.profile() as seen:
            assert [work().tobytes() for _, work in WORK.values()] == unwatched
    assert seen.loops.keys() >= {name for name, _ in WORK.values()}
    assert seen.calls == []


def test_a_profile_counts_what_ran_while_it_was_entered():
    with bridge.profile() as outer, bridge.install():
        assert outer.loops == {}
        np.exp(x)
        with bridge.profile() as inner:
            np.exp(x), np.linalg.inv(x), np.linalg.inv(x[:2, :2])
            assert inner.loops["exp"].calls == 1
        np.exp(x)
    assert {name: loop.calls for name, loop in inner.loops.items()} == {"exp": 1, "linalg.inv": 1}
    assert outer.loops["exp"].calls == 3
    assert 0 < inner.loops["linalg.inv"].seconds < 60
    assert "linalg.inv" in str(inner)
    assert "linalg.inv" in inner._repr_html_()


def test_a_profile_says_how_much_was_not_accelerated():
    with bridge.install(), bridge.profile() as seen:
        np.fft.fft(x)
        ours = seen.seconds
        while seen.seconds < 4 * ours + 0.01:
            pass
    summary = re.search(r"calls? in a block of ([\d.]+) ms. (\d+)% of that was not", str(seen))
    assert float(summary[1]) == round(1e3 * seen.seconds, 1)
    assert 75 <= int(summary[2]) <= 100
    assert "fft.fft" in str(seen)


def test_a_call_is_timed_once_for_all_of_its_rows():
    with bridge.install(), bridge.profile() as seen:
        for _ in range(20):
            np.sum(x.reshape(-1, 5), axis=1)
    assert seen.loops["add.reduce"].calls == 20 * x.size // 5
    assert 0 < seen.loops["add.reduce"].seconds <= seen.seconds


def test_every_loop_that_comes_later_passes_its_probe_and_goes_again():
    def slots():
        rows = [row for rows in attached for row in rows]
        return [(found := row.site.swap(1), row.site.swap(found))[0] for row in rows]

    with bridge.install():
        for row in families.ROWS + families.fft.AWAITED.rows() * bool(np.fft):
            for number in range(-1, 24) if row.waker else ():
                assert row.waker(number)
        assert {x: why for x, why in bridge.info().hooks.items() if why != "live"} == {}
        attached = list(hooks._attached.values())
        ours = slots()
    assert len(ours) > 600
    assert hooks.status == {}
    assert all(x != y for x, y in zip(ours, slots(), strict=True))


def test_bad_names_are_named():
    with pytest.raises(ValueError, match=r"'fast'.*'products', 'linalg'"):
        bridge.install(only=["sort", "fast"])
    with pytest.raises(TypeError, match="only"):
        bridge.install(only=3)
    assert not bridge.is_installed()
    with bridge.install(only="sort"):
        assert set(bridge.info().hooks) == {"sort", "argsort", "partition"}
