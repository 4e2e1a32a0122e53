"""Starts real browsers through pytest-pyodide. A missing browser is a failure."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
import pytest_pyodide
from pytest_pyodide.runner import BrowserWorkerChromeRunner, SeleniumChromeRunner
from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from tests import shaders
from tests.suites import SUITES
from tools import browsers, server

# Only a hang should reach this, however busy the machine is.
TIMEOUT = 1800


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
            runner = (Worker if worker else Page)(site, gpu, {"precompiled": True} | settings)
            opened.callback(runner.quit)
            return runner

        yield open_browser


@pytest.fixture
def summarise(request):
    """Show lines of a passing test's output at the end of the run."""
    return lambda *lines: request.node.user_properties.extend(("summary", x) for x in lines)


@pytest.fixture
def inside(tmp_path):
    """Runs `tools.run` with these arguments, requires success, and gives the output.

    Every shader that the run compiled must also pass naga.
    """

    def run(*arguments):
        command = [sys.executable, "-m", "tools.run", "--precompiled", "--shaders"]
        command += ["--output", *map(str, (tmp_path, *arguments))]
        result = subprocess.run(command, cwd=server.ROOT, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        for listed in tmp_path.glob("shaders.json"):
            for source in json.loads(listed.read_text()):
                assert not (complaint := shaders.complaint_about(source)), complaint
        return result.stdout

    return run


@pytest.fixture
def suites(inside, summarise):
    """Runs the named suites of tests/pyodide in one Pyodide. `on` has flags of `tools.run`."""

    def run(names, *options, on=""):
        paths = [SUITES[name] for name in names.split()]
        output = inside(*on.split(), "pytest", "-q", *paths, *options)
        summarise(output.splitlines()[-1])

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("inside Pyodide")
    for report in terminalreporter.stats.get("passed", []):
        for _, line in report.user_properties:
            terminalreporter.write_line(f"{report.head_line}: {line}")
