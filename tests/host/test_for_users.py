"""What users meet first: the pages to copy, and the JupyterLite notebook."""

import json
import re
import shutil
import subprocess
import tempfile

import pytest
from selenium.webdriver.support.wait import WebDriverWait

from tools import server
from tools.server import ROOT


def files_in(page):
    """The page's code blocks that follow "`name`:"."""
    pattern = r"`([\w.]+\.(?:html|js))`:\n\n```\w+\n(.*?)^```"
    return dict(re.findall(pattern, (ROOT / page).read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("page", ["README.md", "docs/starting.md"])
def test_the_page_to_copy(chromium, site, tmp_path, page):
    """Only the address of Pyodide is changed, since the tests cannot reach its CDN."""
    version = json.loads((ROOT / "package.json").read_text())["devDependencies"]["pyodide"]
    published = f"https://cdn.jsdelivr.net/pyodide/v{version}/full"
    files = files_in(page)
    assert published in "".join(files.values())
    for name, text in files.items():
        (tmp_path / name).write_text(text.replace(published, site.url))
    shutil.copy(*ROOT.glob("dist/*.whl"), tmp_path)
    driver = chromium(bare=True).driver
    with server.serve() as host:
        host.folders = {"/": tmp_path}
        driver.get(host.url)
        output = driver.find_element("id", "output")
        WebDriverWait(driver, 1800).until(
            lambda _: re.search("call in|calls in|Error", output.text)
        )
    assert re.search(r"matmul .* threads ", output.text), output.text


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
