"""The array API, DLPack, and libraries that take any kind of array."""

import inspect
import re
import warnings
from pathlib import Path

import numpy as np
import pyodide_js
import pytest
from pyodide.ffi import run_sync, to_js
from support import assert_matches, check_resident, random, resident, routes

import bridge
from bridge import array_api as xp
from bridge.array.dispatch import implementations
from bridge.devices.webgpu.kernels.formulas import OPERATIONS

pytestmark = pytest.mark.usefixtures("gpu")
run_sync(pyodide_js.loadPackage(to_js(["einops", "array-api-extra", "array-api-strict"])))
G = bridge.to_gpu


def test_the_namespace_has_every_name_and_keyword_of_the_standard():
    import array_api_strict as strict

    # Its own names, those of later standards, and an optional extension.
    own = "Device", "ArrayAPIStrictFlags", "broadcast_shapes", "isin", "fft", "__version__"
    names = [x for x in strict.__all__ if x not in own and "array_api_strict" not in x]
    assert [name for name in names if not hasattr(xp, name)] == []
    for name in names:
        ours, theirs = getattr(xp, name), getattr(strict, name)
        if inspect.isfunction(theirs) and inspect.isfunction(ours):
            assert inspect.signature(ours).parameters.keys() >= {
                x.name
                for x in inspect.signature(theirs).parameters.values()
                if x.kind == x.KEYWORD_ONLY
            }, name
    g = G([1])
    assert (
        g.__array_namespace__() is g.__array_namespace__(api_version="2024.12") is bridge.array_api
    )
    with warnings.catch_warnings(action="ignore"):
        assert xp.unique_values(G([1, 2, 0, 9] * 9)).tolist() == [0, 1, 2, 9]
    with pytest.raises(ValueError, match="2099"):
        g.__array_namespace__(api_version="2099.12")


@pytest.mark.parametrize(
    "source",
    "xp.argsort(xp.round(x), axis=0, descending=True); xp.sort(x, descending=True); "
    "xp.clip(x, max=0.5); xp.cumulative_sum(x, axis=1, include_initial=True); "
    "xp.expand_dims(x, 0); "
    "xp.reshape(x, (-1,), copy=True); xp.stack(xp.unstack(x, axis=1)); xp.var(x, correction=1); "
    "xp.take_along_axis(x, xp.argsort(x)); xp.concat(xp.broadcast_arrays(x, x[0, :]), axis=None); "
    "xp.stack(xp.meshgrid(x[0, :], x[:, 0], x[0, :2])); xp.astype(x, xp.int64); xp.vecdot(x, x); "
    "xp.eye(2, 3, k=1, dtype=x.dtype, device=x.device); xp.ones_like(x, device=x.device); "
    "xp.arange(1, 7, 2, dtype=xp.int8); xp.linspace(0, 1, 4, dtype=xp.float32); "
    "xp.full((2,), True); xp.asarray([[1]], dtype=xp.int64); "
    "xp.asarray(x, dtype=xp.int8); xp.zeros(2, dtype=xp.bool); xp.linalg.vector_norm(x, ord=1); "
    "xp.pow(xp.abs(x), 2) * xp.finfo(x).eps; xp.from_dlpack(x); xp.permute_dims(x, (1, 0))".split(
        "; "
    ),
)
def test_it_agrees_with_the_standards_own_implementation(source, rng):
    import array_api_strict as strict

    host = random(rng, (3, 4))
    with resident():
        result = eval(source, {"xp": xp, "x": xp.asarray(host)})
    expected = eval(source, {"xp": strict, "x": strict.asarray(host)})
    assert_matches(result, np.from_dlpack(expected), 1e-5, 1e-6)


def test_defaults_devices_and_copies():
    facts, g = xp.__array_namespace_info__(), xp.ones(2)
    made = g, xp.asarray(1.5), xp.asarray([0.5]), xp.arange(2.0), xp.eye(1), xp.full(1, 0.5)
    assert {x.dtype for x in made} == {facts.default_dtypes()["real floating"]} == {np.dtype("f4")}
    assert xp.asarray(np.ones(1)).dtype == "f8"
    assert facts.devices() == [facts.default_device()] == [g.device]
    assert list(facts.dtypes(kind="real floating")) == ["float32", "float64"]
    assert xp.asarray(g, copy=False) is g.to_device(g.device) is g is not xp.asarray(g, copy=True)
    assert np.zeros_like(g, device=g.device).shape == (2,)
    with pytest.raises(ValueError, match="without a copy"):
        xp.asarray([1], copy=False)
    with pytest.raises(ValueError, match="not 'cuda'"):
        xp.zeros(1, device="cuda")


def test_dlpack_gives_a_copy_on_the_cpu():
    g = G(np.arange(6, dtype="f4").reshape(2, 3)).T
    for options in ({}, {"device": "cpu"}, {"copy": True}):
        assert_matches(g, np.from_dlpack(g, **options))
    with pytest.raises(BufferError, match="copy on the CPU"):
        np.from_dlpack(g, copy=False)


def test_einops(rng):
    import einops
    import einops.array_api

    def program(x):
        packed, _ = einops.pack([x, x[:, 0]], "b * c")
        return (
            einops.rearrange(x, "b (h p) c -> b h (c p)", p=2),
            einops.rearrange([x, x], "two b h c -> (b two) c h"),
            einops.reduce(x, "b (h p) c -> b h", "mean", p=2),
            einops.repeat(x, "b h c -> b h (r c)", r=3),
            einops.einsum(x, x, "b h c, b g c -> b h g"),
            einops.array_api.reduce(x, "b h c -> c b", "max"),
            packed,
        )

    check_resident(program, random(rng, (2, 4, 3)), rtol=1e-5, atol=1e-6)


def test_array_api_compat_and_extra(rng):
    import array_api_compat as compat
    import array_api_extra as extra

    host = random(rng, (3, 4))
    assert compat.array_namespace(G(host), 1.5) is xp
    assert compat.device(G(host)) == "gpu"
    assert type(compat.to_device(G(host), "cpu")) is np.ndarray

    check_resident(extra.cov, host, rtol=1e-6)

    def program(x):
        own = compat.array_namespace(x)
        return (
            extra.at(x)[1:].add(2, copy=True),
            extra.atleast_nd(x, ndim=4),
            extra.create_diagonal(x[0], offset=1),
            extra.isclose(x, x[0]),
            extra.kron(x, x[:2]),
            extra.nan_to_num(x),
            extra.one_hot(own.argmax(x, axis=1), 4, dtype=own.float32),
            extra.pad(x, 1),
            extra.sinc(x),
        )

    with bridge.profile() as seen:
        results = program(G(host))
    assert [call.detail for call in seen.calls if call.backend != "webgpu"] == []
    for ours, theirs in zip(results, program(host), strict=True):
        assert_matches(ours, theirs.astype("f4") if theirs.dtype == "f8" else theirs, 1e-5, 1e-6)


def test_the_fft_extension_and_finfo(rng):
    x = xp.asarray(host := random(rng, (3, 8)))
    with resident():
        filtered = xp.fft.irfft(xp.fft.rfft(x, axis=1) * xp.fft.rfftfreq(8, d=0.5), n=8, axis=1)
    expected = np.fft.irfft(np.fft.rfft(host) * np.fft.rfftfreq(8, 0.5).astype("f4"))
    assert_matches(filtered, expected, 1e-5, 1e-6)
    assert xp.fft.fftfreq(4, dtype=xp.float64, device="gpu").tolist() == [0, 0.25, -0.5, -0.25]
    facts = xp.finfo(x)
    assert {type(fact) for fact in (facts.eps, facts.max, facts.min, facts.smallest_normal)} == {
        float
    }
    assert (facts.bits, facts.dtype, facts.eps) == (32, "f4", 2**-23)


def test_a_download_that_numpy_causes_is_listed():
    labels, host = G([2, 0]), np.ones(2, "i4")
    with bridge.profile() as unasked:
        assert np.eye(3)[labels].tolist() == [[0, 0, 1], [1, 0, 0]]
        np.ascontiguousarray(labels)
        host[:] = labels
    assert routes(unasked) == [("numpy", "fallback")] * 3
    assert {(call.op, call.shapes) for call in unasked.calls} == {("download", ((2,),))}
    assert __file__ in unasked.calls[0].detail


def test_the_manual_lists_what_runs_on_the_gpu():
    page = (Path(__file__).parents[3] / "docs/gpu-arrays.md").read_text()
    table = page.split("| Kind |")[1].split("\n\n")[0]
    places = [np, np.linalg, np.fft, np.lib.stride_tricks, np.ndarray]
    listed = set()
    for name in re.findall(r"`([\w.]+)`", table):
        owner, _, method = name.partition(".")
        found = [getattr(x, owner, None) for x in places]
        keys = [(x, method or "__call__") if isinstance(x, np.ufunc) else x for x in found]
        assert implementations.keys() & keys, name
        listed.update(keys)
    outers = {x for x in implementations if type(x) is tuple and x[1] == "outer"}
    unlisted = {
        (x[0] if type(x) is tuple else x).__name__ for x in implementations.keys() - listed - outers
    }
    lacking = {x.__name__ for x in vars(np).values() if isinstance(x, np.ufunc)}
    lacking -= {name for name, _ in OPERATIONS}
    assert unlisted - lacking == {"getitem", "setitem"}
