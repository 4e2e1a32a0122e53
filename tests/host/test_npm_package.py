"""The npm package, installed from its tarball: with Vite, in Node, and under tsc."""

import contextlib
import json
import re
import shutil
import subprocess
import tarfile

import pytest

from tests.user_pages import assert_ran_on, copy_files, distribute, files_in, local_cdn, report_at
from tools import server
from tools.server import ROOT

BIN = ROOT / "node_modules/.bin"
RUNTIME = ROOT / "node_modules/pyodide"
# Runs the docs' worker as a script of the page, where its message goes to the window.
PAGE = """<!doctype html><pre id="output"></pre>
<script>onmessage = onerror = (event) => (output.textContent = event.data ?? event);</script>
<script type="module" src="./worker.js"></script>"""


@pytest.fixture
def tarball():
    (built,) = ROOT.glob("dist/*.tgz")
    return built


@pytest.fixture
def project(tmp_path, tarball):
    """Its Pyodide has the wheels that it would otherwise download in Node and keep there."""
    (tmp_path / "package.json").write_text('{"type": "module"}')
    install = ["npm", "install", "--offline", "--no-audit", tarball]
    subprocess.run(install, cwd=tmp_path, check=True)
    distribute(RUNTIME, tmp_path / "node_modules/pyodide")
    for file in [RUNTIME / "package.json", *RUNTIME.glob("*.d.ts")]:
        shutil.copy(file, tmp_path / "node_modules/pyodide")
    for needed in ("ws", "@types"):
        (tmp_path / "node_modules" / needed).symlink_to(ROOT / "node_modules" / needed)
    return tmp_path


@pytest.fixture
def cdn(project):
    with local_cdn() as running:
        copy_files("docs/starting.md#With Vite", project, running)
        yield running


@contextlib.contextmanager
def built_and_hosted(project, *options):
    """Under a path, as many sites are."""
    subprocess.run([BIN / "vite", "build", "--base=/dist/", *options], cwd=project, check=True)
    with server.serve() as host:
        host.folders = {"/": project}
        yield f"{host.url}/dist/"


def test_the_tarball_has_the_wheel_and_its_licences(tarball):
    (wheel,) = ROOT.glob("dist/*.whl")
    with tarfile.open(tarball) as archive:
        files = {x.name.removeprefix("package/"): archive.extractfile(x).read() for x in archive}
    assert files["pyodide_tensor_bridge.whl"] == wheel.read_bytes()
    assert json.loads(files["package.json"])["version"] == wheel.name.split("-")[1]
    assert {"LICENSE", *(f"licenses/{x}.txt" for x in ("numpy", "lapack", "highway"))} <= {*files}
    named = re.findall(r"[\w.-]+\.tgz", (ROOT / "docs/starting.md").read_text())
    assert set(named) == {tarball.name}, "make format"


def test_the_types_check_in_a_users_project(project):
    (project / "main.ts").write_text("""
        import { loadPyodide } from "pyodide";
        import { loadBridge, type TensorView } from "pyodide-tensor-bridge";

        const api = await loadBridge(await loadPyodide());
        const view: TensorView = api.empty([2, 3], "float32");
        // @ts-expect-error
        api.empty(view.shape, "float128");
        // @ts-expect-error
        await loadBridge(loadPyodide());
    """)
    for module in ("nodenext", "preserve"):
        options = ["--strict", "--noEmit", "--target", "es2022", "--module", module]
        options += ["--types", "emscripten,node"]
        subprocess.run([BIN / "tsc", *options, "main.ts"], cwd=project, check=True)


@pytest.mark.slow
def test_a_vite_build_in_a_worker(project, cdn, chromium):
    with built_and_hosted(project) as url:
        assert_ran_on("threads", report_at(url, chromium(bare=True).driver))
    assert len(list(project.glob("dist/assets/pyodide_tensor_bridge-*.whl"))) == 1


@pytest.mark.slow
def test_a_vite_build_on_the_page_with_the_wheel_inlined(project, cdn, chromium):
    (project / "index.html").write_text(PAGE)
    with built_and_hosted(project, "--assetsInlineLimit=9999999") as url:
        assert_ran_on("simd", report_at(url, chromium(bare=True).driver))
    assert list(project.glob("dist/**/*.whl")) == []


@pytest.mark.slow
def test_vites_dev_server(project, cdn, chromium):
    (project / "page.html").write_text(PAGE)
    command = [BIN / "vite", "--host=127.0.0.1", "--port=0"]
    with subprocess.Popen(
        command, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as vite:
        try:
            lines = (re.sub(r"\x1b\[\d+m", "", line) for line in vite.stdout)
            url = next(line.split()[-1] for line in lines if "Local:" in line)
            driver = chromium(bare=True).driver
            assert_ran_on("threads", report_at(url, driver))
            assert_ran_on("simd", report_at(f"{url}page.html", driver))
        finally:
            vite.terminate()


@pytest.mark.slow
def test_a_failed_download_is_named_and_can_be_tried_again(project, cdn, chromium):
    (project / "index.html").write_text("""<script type="module">
        import { loadPyodide } from "pyodide";
        import { loadBridge } from "pyodide-tensor-bridge";
        Object.assign(window, { loadPyodide, loadBridge });
    </script>""")
    driver = chromium(bare=True).driver

    def attempt():
        return driver.execute_script(f"""
            window.pyodide ??= await loadPyodide({{ indexURL: "{cdn.pyodide}" }});
            return loadBridge(pyodide).then((api) => api.empty([2, 3]).shape, String);
        """)

    with built_and_hosted(project) as url:
        (wheel,) = project.glob("dist/assets/*.whl")
        (numpy,) = cdn.folders["/"].rglob("numpy-*.whl")
        driver.get(url)
        driver.execute_cdp_cmd("Network.enable", {})
        driver.execute_cdp_cmd("Network.setCacheDisabled", {"cacheDisabled": True})
        aside = numpy.rename(project / "aside")
        assert re.search(r"could not load NumPy\. .*(fetch|Failed)", attempt())
        aside.rename(numpy)
        wheel.rename(aside)
        assert attempt().endswith(f"from {url}assets/{wheel.name}: the server answered 404")
        wheel.write_text("<!doctype html>")
        assert attempt().endswith(f"{wheel.name}: what is there is not a wheel")
        aside.replace(wheel)
        assert attempt() == [2, 3]


@pytest.mark.slow
def test_node(project):
    checks = """
        import assert from "node:assert/strict";
        import { rmSync } from "node:fs";

        const [api, again] = await Promise.all([loadBridge(pyodide), loadBridge(pyodide)]);
        assert.equal(api, again);
        assert.equal(api, pyodide.runPython("bridge.js_api()"));
        await assert.rejects(loadBridge(), /TypeError: .*await loadPyodide.*not Undefined/);
        await assert.rejects(loadBridge(Promise.resolve(pyodide)), /not Promise/);

        // Another copy of the module finds the package installed, and reads no wheel.
        rmSync("node_modules/pyodide-tensor-bridge/pyodide_tensor_bridge.whl");
        const other = await import(`${import.meta.resolve("pyodide-tensor-bridge")}?other`);
        assert.equal(await other.loadBridge(pyodide), api);

        await pyodide.loadPackage("micropip");
        pyodide.runPython("import micropip; print(micropip.list())");
    """
    (project / "main.mjs").write_text(files_in("docs/starting.md#In Node")["main.mjs"] + checks)
    printed = subprocess.check_output(["node", "main.mjs"], cwd=project, text=True, timeout=600)
    assert_ran_on("threads", printed)
    assert re.search(r"pyodide.tensor.bridge +\| \d\S+ +\| npm", printed), printed
