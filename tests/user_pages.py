"""Follows the docs as a user would. Only the CDN's address is changed, to a server of our own."""

import contextlib
import json
import re
import tempfile
from pathlib import Path

from selenium.webdriver.support.wait import WebDriverWait

from tools import assemble, server
from tools.server import ROOT

CDN = "https://cdn.jsdelivr.net"


def version_of(package):
    return json.loads((package / "package.json").read_text())["version"]


def distribute(runtime, folder, more_wheels=()):
    """Like a published distribution it lacks our wheel, so a page must bring that itself."""
    others = [x for x in server.DIST.glob("*.whl") if "tensor_bridge" not in x.name]
    assemble.assemble(runtime, [*others, *more_wheels], folder)


@contextlib.contextmanager
def local_cdn(runtime=ROOT / "node_modules/pyodide", more_wheels=()):
    """Has only the pinned versions, so docs that name others fail."""
    pyscript, pyodide = ROOT / "node_modules/@pyscript/core", f"pyodide/v{version_of(runtime)}/full"
    with tempfile.TemporaryDirectory() as folder, server.serve() as cdn:
        distribute(runtime, Path(folder, pyodide), more_wheels)
        cdn.folders = {f"/npm/@pyscript/core@{version_of(pyscript)}/": pyscript, "/": Path(folder)}
        cdn.is_cdn, cdn.pyodide = True, f"{cdn.url}/{pyodide}/"
        yield cdn


def files_in(section):
    """The code blocks that follow "`name`:", in the section "page#heading"."""
    page, heading = section.split("#")
    text = (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"(?ms)`(\w[\w.]+)`:\n\n```\w+\n(.*?)^```", text))


def copy_files(section, folder, cdn):
    for name, text in files_in(section).items():
        (folder / name).write_text(text.replace(CDN, cdn.url))


def report_at(url, driver, selector="#output"):
    """The text of the page, once it shows a profile or an error."""

    def report(_):
        text = driver.execute_script(f"return document.querySelector('{selector}').innerText")
        return re.search("calls? in|Error", text) and text

    driver.get(url)
    return WebDriverWait(driver, 600).until(report)


def assert_ran_on(backend, report):
    assert "Each element is 1500.0." in report, report
    assert re.search(rf"matmul .* {backend} ", report), report
