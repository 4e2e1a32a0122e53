"""The scipy family, on the distributions that tools/scipy_wheels.py builds."""

import json
import zipfile

import pytest

from tests.suites import WITH_SCIPY
from tools import assemble
from tools.server import ROOT

pytestmark = pytest.mark.elsewhere
LOADING = "--packages=scikit-learn,pytest,hypothesis --timeout=3000"


@pytest.fixture(autouse=True)
def use(monkeypatch):
    def use(folder):
        monkeypatch.setenv("PYODIDE_DIST", str(ROOT / "build" / folder))

    use("scipy")
    return use


@pytest.fixture
def report(inside):
    def report(*arguments, on="--gpu=none"):
        output = inside(on, "--packages=scipy", "tests/programs/with_scipy.py", *arguments)
        return json.loads(output.splitlines()[-1])

    return report


@pytest.mark.parametrize("name", [x for x in WITH_SCIPY.split() if x != "scipy_arrays"])
def test_our_suites(suites, name):
    suites(name, on=LOADING)


@pytest.mark.parametrize("device", ["wasm", "gpu"])
@pytest.mark.parametrize("folder", ["scipy", "scipy-newer"])
def test_on_arrays(suites, use, folder, device):
    use(folder)
    suites("scipy_arrays", f"--device={device}", on=LOADING)


@pytest.mark.parametrize("sizes", ["--any-size", "--usual-sizes"])
@pytest.mark.parametrize(
    "part",
    [
        *(f"scipy/{name}" for name in ("linalg", "fft", "ndimage", "signal")),
        *(f"sklearn/{name}" for name in ("cluster", "decomposition", "linear_model")),
    ],
)
def test_their_suites_end_as_on_stock(inside, summarise, part, sizes):
    output = inside(*LOADING.split(), "tests/programs/scipy_suite.py", part, sizes)
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize(
    ("when", "on"),
    [
        ("before", "--gpu=none"),
        ("after", "--gpu=none"),
        ("after", "--node"),
        ("before", "--firefox"),
    ],
)
def test_whenever_it_is_imported(report, when, on):
    seen = report(when, on=on)
    assert (seen["self-test"], seen["left out"]) == ("ok", {})
    assert len(seen["routed"]) == 28


def test_drivers_that_differ_are_left_alone(use, report):
    use("scipy-other-drivers")
    seen = report("after")
    reasons = {
        "symv": "another signature",
        "gemv": "did not pass through",
        "gbmv": "another result",
    }
    expected = {f"scipy.linalg {x}{name}": why for name, why in reasons.items() for x in "sd"}
    assert seen["left out"].keys() == expected.keys()
    assert all(why in seen["left out"][name] for name, why in expected.items())
    assert len(seen["routed"]) == 25 and seen["self-test"].startswith("unavailable")


def check_without_blas(seen, cause):
    assert cause in seen["left out"]["scipy.linalg"]
    assert seen["routed"] == [] and seen["self-test"].startswith("unavailable")


def test_another_layout_of_arguments(use, report):
    use("scipy-other-layout")
    check_without_blas(report("before"), "does not call dgemm's drivers")


def test_a_later_scipy(report):
    seen = report("after", "version")
    check_without_blas(seen, "SciPy 2.0.0 is not one of")
    assert seen["left out"].keys() >= {"scipy.fft", "scipy.ndimage", "scipy.signal"}


def test_a_page_that_forbids_eval(report):
    check_without_blas(report("after", on="--csp"), "unsafe-eval")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"OpenBLAS 0.3.31", b"OpenBLAS 0.4.01", "an unknown one: OpenBLAS 0.4.01"),
        (b"openblas_get_config", b"anotherblas_get_all", "not a shared OpenBLAS"),
    ],
)
def test_another_blas(use, report, tmp_path_factory, old, new, cause):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = ROOT.glob("build/scipy/scipy-*.whl")
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(folder / wheel.name, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, data.replace(old, new) if "libopenblas" in name else data)
    wheels = [*assemble.wheels(), folder / wheel.name]
    assemble.assemble(ROOT / "node_modules" / "pyodide", wheels, folder / "dist")
    use(folder / "dist")
    check_without_blas(report("after"), cause)
