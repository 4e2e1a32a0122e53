"""What users meet first: the pages to copy, PyScript, and the notebooks."""

import json
import os
import re
import shutil
import subprocess
import tempfile

import pytest
from selenium.webdriver.support.wait import WebDriverWait

from tests.user_pages import assert_ran_on, copy_files, local_cdn, report_at
from tools import server
from tools.server import ROOT


@pytest.fixture
def visit(chromium, tmp_path):
    """Serves a folder as a static host would, and gives what its page shows."""

    def shown(folder=tmp_path, is_isolated=False, selector="#output"):
        with server.serve() as host:
            host.folders, host.is_isolated = {"/": folder}, is_isolated
            return report_at(host.url, chromium(bare=True).driver, selector)

    shutil.copy(*ROOT.glob("dist/*.whl"), tmp_path)
    return shown


@pytest.mark.parametrize(
    "section", ["README.md#Put it in a page", "docs/starting.md#On the page's own thread"]
)
def test_the_page_to_copy(visit, tmp_path, section):
    with local_cdn() as cdn:
        copy_files(section, tmp_path, cdn)
        report = visit()
    assert re.search(r"matmul .* threads ", report), report


@pytest.mark.slow
@pytest.mark.parametrize("in_worker", [False, True], ids=["page", "worker"])
def test_pyscript(visit, tmp_path, in_worker):
    with local_cdn() as cdn:
        copy_files("docs/starting.md#In PyScript", tmp_path, cdn)
        if in_worker:
            page = tmp_path / "index.html"
            text = page.read_text().replace('type="py"', 'type="py" worker')
            page.write_text(text.replace("suspend=True", ""))
        report = visit(is_isolated=in_worker, selector="body")
    assert_ran_on("threads", report)


@pytest.mark.elsewhere
def test_marimos_export(visit, tmp_path):
    """marimo takes only the release of Pyodide that it was built with."""
    fetched, site = ROOT / "build/marimo", tmp_path / "site"
    venv = ROOT / "build/venv/marimo"
    offline = {"UV": venv / "bin/uv", "UV_OFFLINE": "1", "UV_FIND_LINKS": venv / "wheels"}
    offline["MARIMO_PYODIDE_LOCK_FILE"] = fetched / "package/pyodide-lock.json"
    with local_cdn(fetched / "package", fetched.glob("*.whl")) as cdn:
        copy_files("docs/starting.md#In marimo", tmp_path, cdn)
        export = [venv / "bin/marimo", "export", "html-wasm", "notebook.py", "--no-sandbox"]
        subprocess.run([*export, "-o", site], cwd=tmp_path, env=os.environ | offline, check=True)
        # These are the attributes with which its own offline export names its sources.
        sources = {
            "pyodide-index": cdn.pyodide,
            "pyodide-lockfile": f"{cdn.pyodide}pyodide-lock.json",
            "pypi-index": cdn.url,
        }
        attributes = " ".join(f'data-{name}-url="{url}"' for name, url in sources.items())
        before, after = (site / "index.html").read_text().split("<marimo-wasm ")
        (site / "index.html").write_text(f"{before}<marimo-wasm {attributes} {after}")
        report = visit(site, selector="body")
    assert_ran_on("threads", report)


@pytest.mark.elsewhere
def test_the_notebook_in_jupyterlite(chromium, site):
    (wheel,) = ROOT.glob("dist/*.whl")
    kernel = {
        "@jupyterlite/pyodide-kernel-extension:kernel": {
            "pyodideUrl": f"{site.url}/pyodide.mjs",
            "disablePyPIFallback": True,
        }
    }
    settings = {"exposeAppInBrowser": True, "litePluginSettings": kernel}
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/jupyter-lite.json", "w") as file:
            json.dump({"jupyter-lite-schema-version": 0, "jupyter-config-data": settings}, file)
        build = [ROOT / "build/venv/jupyterlite/bin/jupyter-lite", "build", "--apps", "lab"]
        build += ["--contents", ROOT / "examples/notebook/bridge.ipynb", "--piplite-wheels", wheel]
        subprocess.run([*build, "--output-dir", ROOT / "build/assets/lite"], cwd=folder, check=True)
    driver = chromium(bare=True).driver
    driver.set_window_size(1100, 1800)
    driver.get(f"{site.url}/assets/lite/lab/index.html?path=bridge.ipynb")
    notebook = "window.jupyterapp?.shell.currentWidget"
    ready = f"return {notebook}?.sessionContext?.session?.kernel?.status === 'idle'"
    WebDriverWait(driver, 1800).until(lambda _: driver.execute_script(ready))
    outputs = driver.execute_async_script(f"""
        jupyterapp.commands.execute("notebook:run-all-cells").then(() => arguments[0](
            {notebook}.model.toJSON().cells.flatMap((cell) => cell.outputs ?? [])));
    """)
    driver.save_screenshot(str(ROOT / "build/jupyterlite.png"))
    text = json.dumps(outputs)
    assert [output for output in outputs if output["output_type"] == "error"] == []
    assert all(part in text for part in ("1000000000", ">simd<", "on the GPU: 200.0", "<svg"))
