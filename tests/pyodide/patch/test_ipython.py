"""The extension, in a real IPython shell."""

import pyodide_js
import pytest
from pyodide.ffi import run_sync

import bridge

run_sync(pyodide_js.loadPackage("ipython"))


@pytest.fixture
def run(capsys):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))

    def run_cell(cell):
        run_sync(shell.run_cell_async(cell, transformed_cell=shell.transform_cell(cell)))
        return capsys.readouterr().out

    run_cell("%load_ext bridge\nimport asyncio, numpy as np\na = np.ones((99, 99))")
    assert bridge.is_installed()
    yield run_cell
    run_cell("%unload_ext bridge")
    assert not bridge.is_installed()
    assert "bridge.profile" not in shell.magics_manager.magics["cell"]


def test_a_cell_shows_its_value_and_its_profile(run):
    shown = run("\n%%bridge.profile\nawait asyncio.sleep(0)\nb = a @ a\nint(b.sum())")
    assert shown.startswith(f"{99**3}\n")
    assert "99×99, 99×99  float64  simd" in shown
    assert "calls in" not in run("a @ a;")
    assert "99.0" in run("print(b[0, 0])")


def test_a_cell_that_fails_still_shows_its_profile(run):
    shown = run("%%bridge.profile\na @ a\n1 / 0")
    assert "1 call in" in shown
    assert "ZeroDivisionError" in shown


def test_the_magic_by_name(run):
    assert "1 call in" in run("get_ipython().run_cell_magic('bridge.profile', '', 'c = a @ a')")
    assert "no arguments" in run("%%bridge.profile now\na @ a")
