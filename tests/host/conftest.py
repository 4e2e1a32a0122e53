"""Starts real browsers through pytest-pyodide. A missing browser is a failure."""

import contextlib
import json
from pathlib import Path

import pytest
import pytest_pyodide
from pytest_pyodide.runner import BrowserWorkerChromeRunner, SeleniumChromeRunner
from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from tools import browsers, server

TIMEOUT = 900


class Launcher:
    """pytest-pyodide's runner, on our server and with our flags."""

    script_timeout = TIMEOUT

    def __init__(self, site, gpu, settings):
        self.gpu, self.settings = gpu, settings
        super().__init__(site.server_port, load_pyodide=not settings.get("bare"))

    def get_driver(self, jspi=False):
        options = ChromeOptions()
        options.binary_location = browsers.chromium()
        for flag in browsers.chromium_flags(self.gpu):
            options.add_argument(flag)
        driver = Chrome(options, ChromeService(browsers.chromedriver()))
        driver.command_executor.client_config.timeout = TIMEOUT
        return driver

    def goto(self, page):
        super().goto(f"{self.base_url}/page/blank.html")

    def load_pyodide(self):
        self.run_js(f"""
            globalThis.runner = await import("{self.base_url}/page/boot.js");
            const pyodide = await runner.boot({json.dumps(self.settings)});
            {self.POST_LOAD_PYODIDE_SCRIPT}
        """)

    def launch(self, *argv):
        """Run a file or pytest inside Pyodide, require success, and return the output."""
        status, output = self.run_js(f"""
            const lines = [];
            pyodide.setStdout({{batched: (line) => lines.push(line)}});
            pyodide.setStderr({{batched: (line) => lines.push(line)}});
            return [await runner.launch(pyodide, {json.dumps(argv)}), lines.join("\\n")];
        """)
        assert status == 0, output
        return output


class Page(Launcher, SeleniumChromeRunner):
    pass


class Worker(Launcher, BrowserWorkerChromeRunner):
    pass


@pytest.fixture(scope="session")
def site():
    with server.serve() as running:
        worker_script = f"/{Worker.WORKER_FILE}"
        running.files[worker_script] = (
            Path(pytest_pyodide.__file__).parent / f"_templates{worker_script}"
        )
        yield running


@pytest.fixture
def chromium(site):
    """Opens Pyodide, with the wheel loaded, in a new Chromium."""
    with contextlib.ExitStack() as opened:

        def open_browser(worker=False, gpu="software", **settings):
            runner = (Worker if worker else Page)(site, gpu, settings)
            opened.callback(runner.quit)
            return runner

        yield open_browser


@pytest.fixture
def summarise(request):
    """Show lines of a passing test's output at the end of the run."""
    return lambda *lines: request.node.user_properties.extend(("summary", x) for x in lines)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("inside Pyodide")
    for report in terminalreporter.stats.get("passed", []):
        for _, line in report.user_properties:
            terminalreporter.write_line(f"{report.head_line}: {line}")
