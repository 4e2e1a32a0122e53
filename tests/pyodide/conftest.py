"""These tests run inside Pyodide, under `python -m tools.run pytest tests/pyodide`."""

import inspect

import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync

import bridge
from bridge.core.pausing import has_jspi
from tests import libraries

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--library", help="such as tfjs:wasm; `CELLS` then lists only that backend")
    parser.addoption("--cases", type=int, default=1500, help="how many calls are drawn")
    parser.addoption("--programs", type=int, default=40, help="how many GPUArray programs")
    parser.addoption("--default-limits", action="store_true", help="use a device as a page has it")
    parser.addoption("--device", default="gpu", help="where the suites of Arrays run: gpu or wasm")
    parser.addoption("--seed", type=int, default=0)


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left to `make test-slow`")
    config.addinivalue_line("markers", "pauses: it needs JSPI")
    config.addinivalue_line("markers", "only_on_gpu: in a suite that runs on each device")
    if config.getoption("device") == "wasm":
        import support

        support.DEVICE[0] = "wasm"
    if library := config.getoption("library"):
        import support

        name, dtypes = run_sync(libraries.use(library)), libraries.DTYPES[library]
        support.CELLS[:] = [(name, dtype) for dtype in dtypes]


def _pauses(item):
    names = map(str, getattr(item, "callspec", item).__dict__.get("params", {}).values())
    on_gpu = "device" in item.fixturenames and item.config.getoption("device") == "gpu"
    is_marked = on_gpu or "gpu" in item.fixturenames or item.get_closest_marker("pauses")
    return is_marked or not {"threads", "webgpu"}.isdisjoint(names)


def _is_left_out(item):
    needs_gpu = "gpu" in item.fixturenames or item.get_closest_marker("only_on_gpu")
    is_for_another = needs_gpu and item.config.getoption("device") == "wasm"
    return is_for_another or (not has_jspi() and _pauses(item))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=list(filter(_is_left_out, items)))
    items[:] = [item for item in items if not _is_left_out(item)]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    run_sync(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture(autouse=True)
def _uninstalled():
    yield
    bridge.uninstall()


@pytest.fixture(autouse=True)
def _default_limits(request):
    if request.config.getoption("default_limits"):
        from support import new_device

        from bridge.devices.webgpu import gpus

        if gpus.current() is None or gpus.require().js.device.features.has("timestamp-query"):
            run_sync(bridge.ready(run_sync(new_device())))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["", "webgpu"], ids=["default", "native"])
def ort(request):
    from bridge.adapters import onnx

    module = run_sync(run_js("(url) => import(url)")(libraries.ort_url(request.param)))
    run_sync(onnx.use(module))
    return module


@pytest.fixture(params=["wasm", "webgpu"])
def provider(request, ort):
    return request.param


@pytest.fixture
def gpu():
    """The device in use. A browser without WebGPU fails the test."""
    from bridge.devices.webgpu import gpus

    run_sync(bridge.ready())
    return gpus.require()


@pytest.fixture
def deferring_all():
    """Small arrays go through kernels too."""
    from bridge.array import caching, deferring

    caching.bind(min_deferred=0)
    yield
    caching.bind(min_deferred=deferring.MIN_SIZE)


@pytest.fixture
def device(request):
    """For the suites that run once for each."""
    name = request.config.getoption("device")
    request.getfixturevalue("gpu" if name == "gpu" else "deferring_all")
    return name


@pytest.fixture
def schedule_by(gpu, monkeypatch):
    """Gives the device another scheduler, as if it had been measured anew."""

    def use(scheduler):
        monkeypatch.setattr(gpu, "scheduler", scheduler)
        gpu.graph.forget()

    yield use
    gpu.graph.forget()


@pytest.fixture
def adopt():
    """Switch to a new device with these limits, and to a fresh one of our own afterwards."""
    from support import new_device

    devices = []

    def adopt_device(**limits):
        devices.append(run_sync(new_device(limits)))
        run_sync(bridge.ready(devices[-1]))
        return devices[-1]

    yield adopt_device
    for device in devices:
        device.destroy()
        run_sync(device.lost)
    run_sync(bridge.ready())
