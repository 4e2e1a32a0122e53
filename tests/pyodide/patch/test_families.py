"""install(only=...), and what a profile says of the families other than products."""

import numpy as np
import pytest

import bridge

x = np.cos(np.arange(90_000.0) ** 2).reshape(300, 300)
WORK = {
    "linalg": ("linalg.solve", lambda: np.linalg.solve(x, x[0])),
    "elementwise": ("exp", lambda: np.exp(x)),
    "reductions": ("add.reduce", lambda: x.sum()),
    "sort": ("sort", lambda: np.sort(x)),
    "convolve": ("convolve", lambda: np.convolve(x.ravel(), x[0])),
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


def test_bad_names_are_named():
    with pytest.raises(ValueError, match=r"'fft'.*'products', 'linalg'"):
        bridge.install(only=["sort", "fft"])
    with pytest.raises(TypeError, match="only"):
        bridge.install(only=3)
    assert not bridge.is_installed()
    with bridge.install(only="sort"):
        assert set(bridge.info().hooks) == {"sort", "argsort", "partition"}
