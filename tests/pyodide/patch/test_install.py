"""install(), the hooks, and what profile() and info() report."""

import asyncio
import ctypes
import itertools
import sys
from unittest.mock import patch

import numpy as np
import pytest
from numpy import dot, einsum, inner, matmul
from support import assert_accurate, heap_size, random, routes

import bridge
from bridge.core import backends, native
from bridge.patch import families, hooks, sites

ROWS = families.ROWS
PRODUCTS = {
    "matmul": matmul,
    "dot": dot,
    "ndarray.dot": lambda a, b: a.dot(b),
    "inner": lambda a, b: inner(a, b.T),
    "einsum": lambda a, b: einsum("ij,jk", a, b),
}


def pointers():
    """What stands at each hook's site."""
    found = []
    for row in ROWS:
        found.append(row.site.swap(1))
        row.site.swap(found[-1])
    return found


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_names_imported_earlier_are_routed_by_default(dtype):
    a = np.ones((512, 512), dtype)
    with bridge.install(suspend=False), bridge.profile() as seen:
        assert all((product(a, a) == 512).all() for product in PRODUCTS.values())
    assert [call.op for call in seen.calls] == ["matmul", "dot", "dot", "inner", "einsum"]
    for call in seen.calls:
        assert (call.backend, call.shapes, call.dtype) == ("simd", (a.shape, a.shape), dtype)
        assert call.seconds > 0
    assert np.matmul is matmul


def test_uninstall_restores_every_pointer_and_bit(rng):
    a = random(rng, (90, 900))
    before, expected = pointers(), [product(a, a.T) for product in PRODUCTS.values()]
    stock_bits = a @ a[0]
    for _ in range(2):
        bridge.install("simd")
        assert bridge.is_installed()
        assert set(bridge.info().hooks.values()) == {"live"}
    assert all(now != then for now, then in zip(pointers(), before, strict=True))
    assert not np.array_equal(a @ a[0], stock_bits)
    for _ in range(2):
        bridge.uninstall()
    assert not bridge.is_installed()
    assert pointers() == before
    for product, bits in zip(PRODUCTS.values(), expected, strict=True):
        assert np.array_equal(product(a, a.T), bits)


def test_with_blocks_nest():
    with bridge.install("simd"):
        with bridge.install("numpy"):
            assert bridge.info().installed == "numpy"
        assert bridge.info().installed == "simd"
    assert not bridge.is_installed()


def test_numpy_and_small_calls_are_stock_bit_for_bit(rng):
    a = random(rng, (90, 900))
    for product in PRODUCTS.values():
        expected = product(a, a.T)
        for options in ({"backend": "numpy"}, {"min_flops": 1e9}):
            with bridge.install(**options):
                assert np.array_equal(product(a, a.T), expected)
                with bridge.profile() as seen:
                    assert np.array_equal(product(a, a.T), expected)
            assert routes(seen) == [("numpy", "small" if "min_flops" in options else "requested")]
    expected = np.einsum("ij,kj", a, a, optimize=True)
    with bridge.install("simd"):
        assert np.array_equal(
            bridge.einsum("ij,kj", a, a, optimize=True, backend="numpy"), expected
        )


def test_repeated_products_leak_nothing():
    a, b = np.ones((16, 9), "f4"), np.ones((9, 49), "f4")
    for options in ({}, {"min_flops": 0, "backend": "simd", "verify": True}):
        with bridge.install(**options):
            assert (a @ b == 9).all()
            before = heap_size(), sys.getrefcount(a), sys.getrefcount(b)
            assert all((a @ b == 9).all() and (a.dot(b) == 9).all() for _ in range(200))
            assert (heap_size(), sys.getrefcount(a), sys.getrefcount(b)) == before


def test_bad_settings_are_named():
    a = np.ones((2, 2))
    for call in (lambda: bridge.install("cuda"), lambda: bridge.dot(a, a, backend="cuda")):
        with pytest.raises(ValueError, match=r"'cuda'.*'auto', 'numpy', 'simd', .*'webgpu'"):
            call()
    for bad, error in [(-1, ValueError), (np.nan, ValueError), ("many", TypeError)]:
        with pytest.raises(error, match="min_flops"):
            bridge.install(min_flops=bad)
    assert not bridge.is_installed()


def test_a_declined_call_goes_to_the_next_best_unless_strict():
    a, wide = np.ones((80, 80)), np.ones((80, 80), "i8")
    with bridge.install("webgpu"), bridge.profile() as seen:
        assert (a.astype("c8") @ a == 80).all()
        assert (wide @ wide == 80).all()
    assert routes(seen) == [("simd", "dtype"), ("numpy", "dtype")]
    for backend in ("auto", "simd", "webgpu"):
        with bridge.install(backend, strict=True):
            with pytest.raises(bridge.BackendUnavailable, match="int64"):
                wide @ wide
    with pytest.raises(bridge.BackendUnavailable, match="int64"):
        bridge.matmul(wide, wide, backend="simd")
    with pytest.raises(bridge.BackendUnavailable, match="plain numeric"):
        bridge.dot(a.astype(object), a, backend="simd")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "i4"])
def test_verify_passes_right_answers_and_stops_wrong_ones(dtype, rng):
    a = random(rng, (30, 200), dtype)
    calls = [np.matmul, np.dot, lambda a, b, out: np.einsum("ij,jk", a, b, out=out)]
    simd = backends.registry["simd"]
    run = simd.run

    def slightly_off(product):
        yield from run(product)
        product.out[3, 4] += 1
        return 0

    for call in calls:
        out = np.zeros((30, 30), dtype)
        with bridge.install("simd", min_flops=0, verify=True):
            with patch.object(simd, "run", slightly_off):
                with pytest.raises(bridge.BridgeError, match=r"on simd gave .* at \(3, 4\)"):
                    call(a, a.T, out=out)
            assert not out.any()
            call(a, a.T, out=out)
        assert_accurate(out, np.matmul, a, a.T, depth=200)


def test_verify_accepts_special_values():
    a = np.array([[np.nan, 1], [np.inf, 1], [3e38, 3e38], [0, 1e-44]], "f4")
    with bridge.install("simd", min_flops=0, verify=True):
        assert np.isnan((a @ a.T)[0]).all()


@pytest.mark.parametrize("name", PRODUCTS)
@pytest.mark.parametrize("fault", ["layout", "probe"])
def test_a_hook_that_fails_its_check_is_left_out(name, fault, monkeypatch):
    before, rows = pointers(), list(ROWS)
    broken = [row.name for row in rows].index(name)
    if fault == "layout":
        change = {"site": sites.method(lambda: np.ndarray.__add__)}
    else:
        change = {"probe": lambda: np.ones(2)}
    rows[broken] = rows[broken]._replace(**change)
    a = np.ones((70, 70), "f4")
    monkeypatch.setattr(families, "ROWS", rows)
    bridge.install()
    with bridge.profile() as seen:
        assert all((product(a, a) == 70).all() for product in PRODUCTS.values())
    assert bridge.info().hooks[rows[broken].name].startswith("left out: ")
    assert f"hook {name}" in str(bridge.info())
    assert pointers()[broken] == before[broken]
    assert [call.backend for call in seen.calls] == ["simd"] * 4
    bridge.uninstall()
    assert pointers() == before


def test_the_einsum_of_numpy_2_0_and_2_1(monkeypatch):
    """That takes a tuple, as does a C function made of `PyObject_Call` and today's einsum."""
    core, api = sites.core(), ctypes.pythonapi
    name = ctypes.create_string_buffer(b"c_einsum")
    entry = ctypes.cast(api.PyObject_Call, ctypes.c_void_p).value
    flags = sites.VARARGS | sites.KEYWORDS
    definition = (ctypes.c_size_t * 4)(ctypes.addressof(name), entry, flags, 0)
    api.PyCFunction_NewEx.restype = ctypes.py_object
    older = api.PyCFunction_NewEx(definition, ctypes.py_object(core.c_einsum), None)
    monkeypatch.setattr(core, "c_einsum", older)
    monkeypatch.setattr(np._core.einsumfunc, "c_einsum", older)
    a, out = np.ones((70, 70), "f4"), np.empty((70, 70), "f4")
    site = sites.method(lambda: core.c_einsum)
    rows = [row._replace(site=site) if row.name == "einsum" else row for row in ROWS]
    monkeypatch.setattr(families, "ROWS", rows)
    with bridge.install():
        assert np.einsum("ij,jk", a[:2, :2], a[:2, :2]).sum() == 8
        with bridge.profile() as seen:
            assert (np.einsum("ij,jk", a, a) == np.einsum(a, [0, 1], a, [1, 2], out=out)).all()
            assert np.einsum("i,i", a[0], a[0]) == 70
            with pytest.raises(ValueError, match="subscript"):
                np.einsum("ij,j1", a, a)
    assert (out == 70).all()
    assert routes(seen) == [("simd", "fastest")] * 2 + [("numpy", "small")]
    assert definition[1] == entry
    monkeypatch.undo()
    del older


def test_a_hook_that_another_library_has_covered_stays_and_passes_on(rng):
    a, before = random(rng, (20, 900)), pointers()
    row = next(row for row in ROWS if row.name == "dot")
    stock_bits, theirs = a.dot(a.T), hooks.hook_for(row._replace(family=0))
    with bridge.install("simd"), pytest.raises(sites.Unexpected, match="probe"):
        theirs.attach()
    assert np.array_equal(np.dot(a, a.T), stock_bits)
    with bridge.install("simd"), bridge.profile() as seen:
        theirs.detach()
        np.dot(a, a.T)
    assert routes(seen) == [("simd", "requested")]
    assert pointers() == before


def test_reports_print_and_display():
    a = np.ones((2, 2))
    with bridge.install(), bridge.profile() as outer:
        with bridge.profile() as inner_profile:
            a @ a
        np.ones((90, 90)) @ np.ones((90, 3), "f8")
        text = str(bridge.info())
    assert routes(inner_profile) == [("numpy", "small")]
    assert routes(outer) == [("numpy", "small"), ("simd", "fastest")]
    assert "90×90, 90×3" in str(outer)
    assert "90×90, 90×3" in outer._repr_html_()
    assert all(
        word in text
        for word in ("installed, auto", f"{native.load().build} SIMD", "JSPI", "for linalg")
    )
    assert set(bridge.stats()) >= {
        "live_shares",
        "gpu_bytes_live",
        "bytes_uploaded",
        "bytes_copied",
    }


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))], ids=str)
async def test_overlapping_blocks_each_hold_until_they_end(order, rng):
    a = random(rng, (20, 900))
    stock_bits, before = a @ a[0], pointers()
    names, may_leave = ["simd", "numpy", "simd"], [False] * 3

    async def task(number):
        with bridge.install(names[number]):
            while not may_leave[number]:
                assert bridge.info().installed == names[number]
                assert np.array_equal(a @ a[0], stock_bits) == (names[number] == "numpy")
                await asyncio.sleep(0)

    tasks = [asyncio.ensure_future(task(number)) for number in range(3)]
    for number in order:
        for _ in range(3):
            await asyncio.sleep(0)
        assert bridge.is_installed()
        may_leave[number] = True
        await tasks[number]
    assert not bridge.is_installed()
    assert pointers() == before


async def test_an_install_outlasts_the_block_of_another_task():
    may_leave = asyncio.Event()

    async def task():
        with bridge.install("numpy"):
            await may_leave.wait()
            return bridge.info().installed

    running = asyncio.ensure_future(task())
    await asyncio.sleep(0)
    bridge.install("simd")
    may_leave.set()
    assert (await running, bridge.info().installed) == ("numpy", "simd")
    with bridge.install("numpy"):
        bridge.uninstall()
        assert not bridge.is_installed()
    assert bridge.info().installed == "simd"
