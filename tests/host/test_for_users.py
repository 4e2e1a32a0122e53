"""What users meet first: micropip, the playground and the JupyterLite notebook."""

import json
import subprocess
import sys
import tempfile

import pytest
from selenium.webdriver.support.wait import WebDriverWait

from tools.server import ROOT


def test_the_wheel_installs_with_micropip(chromium):
    (wheel,) = ROOT.glob("dist/*.whl")
    program = f"""
        import js, micropip
        await micropip.install(f"{{js.location.origin}}/{wheel.name}")
        import bridge, numpy as np
        with bridge.install(), bridge.profile() as seen:
            total = (np.ones((99, 99)) @ np.ones((99, 99))).sum()
        f"{{total}} {{seen.calls[0].backend}}"
    """
    result = chromium(bare=True).run_js(
        f"""
        const {{ loadPyodide }} = await import("/pyodide.mjs");
        const fresh = await loadPyodide({{packages: ["micropip"]}});
        return fresh.runPythonAsync({json.dumps(program)});
        """,
        pyodide_checks=False,
    )
    assert result == f"{99.0**3} simd"


@pytest.fixture
def playground(chromium):
    command = [sys.executable, "-m", "tools.serve", "--port", "0", "--no-open"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            driver = chromium(bare=True).driver
            driver.set_window_size(1100, 1300)
            driver.get(server.stdout.readline().split()[-1])
            yield driver
        finally:
            server.terminate()


def test_the_playground(playground, site):
    def element(name):
        return playground.find_element("id", name)

    def press(name, **inputs):
        for field, text in inputs.items():
            element(field).clear()
            element(field).send_keys(text)
        element(name).click()
        WebDriverWait(playground, 200).until(lambda _: element(name).is_enabled())
        playground.save_screenshot(str(ROOT / f"build/playground-{name}.png"))
        return element("status").text, element("output").text, element("report").text

    status, output, report = press("compare")
    assert (status, output.count("(8, 200, 200)")) == ("Done.", 2)
    assert all(word in report for word in ("the speed", "einsum", "simd"))
    assert "Pyodide to_js" in press("transfers")[2]
    assert element("report").find_elements("css selector", "svg polyline")

    output = press("compare", code="print('<b>bold</b>'); 1 / 0")[1]
    assert "ZeroDivisionError" in output
    assert not element("output").find_elements("css selector", "*")
    playground.execute_script("code.value = 'while 1: pass'")
    element("compare").click()
    element("stop").click()
    assert element("status").text == "Stopped."

    assert press("self_test", distribution="/nowhere/")[0].startswith("Failed")
    # Another origin, as a published distribution is.
    assert press("self_test", distribution=f"{site.url}/pyodide.js")[1].count(": ok") == 5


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
    WebDriverWait(driver, 120).until(lambda _: driver.execute_script(ready))
    outputs = driver.execute_async_script(f"""
        jupyterapp.commands.execute("notebook:run-all-cells").then(() => arguments[0](
            {notebook}.model.toJSON().cells.flatMap((cell) => cell.outputs ?? [])));
    """)
    driver.save_screenshot(str(ROOT / "build/jupyterlite.png"))
    text = json.dumps(outputs)
    assert [output for output in outputs if output["output_type"] == "error"] == []
    assert all(part in text for part in ("1000000000", ">simd<", "on the GPU: 200.0", "<svg"))
