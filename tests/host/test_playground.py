"""The playground as a visitor meets it: a static site under a sub-path, with no special headers."""

import json
import re
import subprocess
import sys
import urllib.request
from urllib.parse import urlencode

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.host.conftest import Page
from tools import server
from tools import site as playground
from tools.server import ROOT

PATH = "/some/where/"
BUSY = "Loading|Running|Timing|Starting|Still waiting|\\[\\d"


class Visitor:
    def __init__(self, driver, host):
        self.driver, self.host, self.url = driver, host, host.url + PATH

    def __getitem__(self, name):
        return self.driver.find_element("id", name)

    def until(self, holds):
        WebDriverWait(self.driver, 300, 0.05).until(lambda _: holds())

    def settled(self):
        self.until(lambda: not re.match(BUSY, self["status"].text))
        return self["status"].text

    def open(self, fragment=""):
        self.driver.get("about:blank")
        self.driver.get(self.url + fragment)

    @property
    def code(self):
        return self.driver.find_element("class name", "cm-content")

    @property
    def choice(self):
        return self["examples"].get_property("value")

    def choose(self, name):
        """Returns its code."""
        Select(self["examples"]).select_by_visible_text(name)
        return self.code.text

    def drafts(self):
        listed = "return [...examples.options].map((option) => option.text)"
        names = [name for name in self.driver.execute_script(listed) if "Your code" in name]
        return {name: self.choose(name) for name in names}

    def write(self, code):
        self.code.send_keys(Keys.CONTROL, "a")
        paste = """const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", arguments[1]);
            arguments[0].dispatchEvent(new ClipboardEvent("paste", {clipboardData}));"""
        self.driver.execute_script(paste, self.code, code)

    def press(self, button, code=None):
        if code is not None:
            self.write(code)
        self[button].click()
        return self.settled()

    def open_device_panel(self):
        self.driver.execute_script("document.querySelector('details').open = true")

    def photograph(self, name):
        self.driver.save_screenshot(str(ROOT / f"build/playground-{name}.png"))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    playground.write(folder)
    with server.serve() as running:
        running.folders = {PATH: folder, "/": tmp_path_factory.mktemp("empty")}
        yield running


@pytest.fixture(scope="module")
def driver(site):
    browser = Page(site, "software", {"bare": True})
    browser.driver.set_window_size(1400, 1000)
    yield browser.driver
    browser.quit()


@pytest.fixture
def tab(driver, host):
    """A visitor in a new tab, with nothing stored."""
    first = driver.current_window_handle
    driver.switch_to.new_window("tab")
    yield Visitor(driver, host)
    host.files.clear()
    for handle in set(driver.window_handles) - {first}:
        driver.switch_to.window(handle)
        driver.close()
    driver.switch_to.window(first)
    stored = {"origin": host.url, "storageTypes": "local_storage"}
    driver.execute_cdp_cmd("Storage.clearDataForOrigin", stored)


@pytest.fixture
def visitor(tab):
    tab.open()
    return tab


@pytest.fixture
def writer(tab, tmp_path):
    """A visitor who only edits, and so is spared the loading of Python at each reload."""
    tab.host.files = {PATH + "pyodide/pyodide.mjs": tmp_path / "missing"}
    tab.driver.execute_cdp_cmd("Network.clearBrowserCache", {})
    tab.open()
    return tab


def test_make_serve_opens_the_playground_at_the_root():
    command = [sys.executable, "-m", "tools.serve", "--port", "0", "--no-open"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as serving:
        try:
            url = serving.stdout.readline().split()[-1]
            assert re.fullmatch(r"http://127.0.0.1:\d+/", url)
            assert b"<title>bridge playground" in urllib.request.urlopen(url).read()
        finally:
            serving.terminate()


@pytest.mark.slow
def test_every_example_runs(visitor):
    for name, printed, listed, drawn in [
        ("Matrix products", "(4, 200, 300)", "einsum", None),
        ("Fusing with bridge.numpy", "cooled to 0.9", "fused kernels", None),
        ("Linear algebra", "sin( 2) =  0.91, fitted  0.9", "linalg.cholesky", None),
        ("A simulation on a canvas", "The pattern covers", "multiply", "#picture"),
        ("A live video filter", "Filtered on the GPU", "", "#picture"),
        ("Training under jit", "on the GPU\nThe loss fell to 0.0", "", "#plot canvas"),
        ("A JavaScript kernel", "Bytes copied: 0", "", "#picture"),
    ]:
        visitor.choose(name)
        assert visitor.press("run").startswith("Done in"), visitor["output"].text
        visitor.photograph(name.split()[-1])
        assert printed in visitor["output"].text
        assert "Warning" not in visitor["output"].text
        assert "Where the time went" in visitor["report"].text
        assert listed in visitor["report"].text
        canvases = visitor.driver.find_elements("css selector", "#results canvas:not([hidden])")
        assert canvases == (visitor.driver.find_elements("css selector", drawn) if drawn else [])
        colours = """const [canvas] = arguments, {width, height} = canvas;
            return new Set(canvas.getContext("2d").getImageData(0, 0, width, height).data).size"""
        # The browser's test camera has flat colours, which the filter rounds to six levels.
        shades = 6 if "video" in name else 20
        assert all(visitor.driver.execute_script(colours, x) > shades for x in canvases), name


FILMING = """from playground import page
async for frame in page.camera(seconds=0):
    print(frame.displayWidth)"""


def test_the_camera_is_on_only_during_a_run(visitor):
    visitor.driver.execute_script("""const devices = navigator.mediaDevices;
        const open = devices.getUserMedia.bind(devices);
        devices.getUserMedia = async (x) => (window.stream = await open(window.own ?? x));""")
    assert visitor.press("run", FILMING).startswith("Done")
    assert visitor["output"].text == "640"
    assert visitor.driver.execute_script("return stream.active") is False

    visitor.driver.execute_script("window.own = {video: {width: {min: 1e6}}}")
    assert visitor.press("run", FILMING).startswith("Done")
    visitor.driver.execute_script("delete window.own")
    assert re.fullmatch(r"There is no camera .* test card.\n640", visitor["output"].text)


def test_running_and_failing(visitor):
    assert visitor.press("run", "import os, micropip; os.mkdir('new'); print('<b>')")[:4] == "Done"
    assert visitor["output"].text == "<b>"

    code = "import bridge\ndef f():\n    bridge.install('none')\nprint('so far', end='')\nf()"
    assert visitor.press("run", code) == "Failed at line 3: ValueError."
    assert visitor["status"].get_attribute("class") == "failed"
    output = visitor["output"].text
    assert output.startswith("so far")
    assert re.findall(r'File "(.*)", line (\d+)', output) == [("<your code>", x) for x in "53"]
    marked = visitor.driver.find_elements("class name", "cm-lintRange")
    assert "".join(part.text for part in marked).strip() == "bridge.install('none')"
    assert visitor.press("compare", "x = 1\ny = (") == "Failed at line 2: SyntaxError."

    assert visitor.press("run", "input('Name? ')") == "Failed at line 1: EOFError."
    assert "cannot ask for input" in visitor["output"].text

    visitor.press("run", "from playground import page; page.plot('', 1, 2)")
    visitor.photograph("point")
    blue = """const canvas = document.querySelector("#plot canvas"), {width, height} = canvas;
        const {data} = canvas.getContext("2d").getImageData(0, 0, width, 0.8 * height);
        return new Uint32Array(data.buffer).includes(0xffb27200)"""
    assert visitor.driver.execute_script(blue)

    late = "import asyncio\nasync def f():\n    while 1: print('late'); await asyncio.sleep(0.01)\n"
    visitor.press("run", f"{late}task = asyncio.ensure_future(f())")
    visitor.press("run", "import asyncio; await asyncio.sleep(0.2); print('own')")
    assert visitor["output"].text == "own"


def test_the_last_lines_outlast_stop_and_other_code_starts_afresh(visitor):
    visitor.write("for x in range(5000): print(x)\nprint('last', end='')\nwhile True: pass")
    visitor["run"].click()
    visitor.until(lambda: visitor["output"].text.endswith("4999\nlast"))
    assert visitor.press("stop") == "Stopped."
    assert visitor["output"].text.endswith("4999\nlast")

    visitor.write("import time\nprint('old')\ntime.sleep(600)\n1 / 0")
    visitor["run"].click()
    visitor.until(lambda: visitor["output"].text == "old")
    visitor.choose("Linear algebra")
    assert (visitor["output"].text, visitor["stop"].get_attribute("aria-disabled")) == ("", "true")
    assert visitor["status"].text != "Running…"


FLOOD = """import itertools, js
from playground import page
image = js.ImageData.new(500, 500)
print('x', end='')
for step in itertools.count():
    for x in range(2000):
        page.plot('line', 2000 * step + x, x % 7)
    for _ in range(100):
        page.progress('Running…')
        print('x')
    page.draw(image)
    print('x' * 10**5, 'flooded' * (step > 50))"""


@pytest.mark.slow
def test_a_flood_of_every_output_leaves_the_page_small_and_stop_working(visitor):
    endless_lines = "from playground import page\nfor x in range(10**9): page.plot(x, 0, 0)"
    assert visitor.press("run", endless_lines) == "Failed at line 2: ValueError."
    assert visitor["output"].text.startswith("Traceback")
    assert "A plot holds 30 lines" in visitor["output"].text

    visitor.write(FLOOD)
    visitor["run"].click()
    visitor.until(lambda: "flooded" in visitor["output"].get_property("textContent"))
    visitor.open_device_panel()
    visitor["distribution"].send_keys("typing")
    assert visitor["status"].text == "Running…"
    visitor["distribution"].clear()
    assert visitor.press("stop") == "Stopped."
    output = visitor["output"].get_property("textContent")
    assert output.startswith("[Earlier output was dropped.]")
    assert len(output) < 100_000
    assert visitor["picture"].is_displayed()
    visitor.driver.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
    assert visitor.driver.execute_cdp_cmd("Runtime.getHeapUsage", {})["usedSize"] < 15e6


def test_a_long_line_is_thinned_but_keeps_its_peaks_and_ends():
    script = """import { Series } from "./playground/js/series.js";
        const series = new Series();
        for (let x = 0; x < 100001; x++) series.add(x, x === 777 ? -9 : Math.sin(x));
        console.log(JSON.stringify(series.points.map(({ x }) => x)));"""
    command = ["node", "--input-type=module", "--eval", script]
    kept = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert (kept[0], 777 in kept, kept[-1], kept == sorted(kept)) == (0, True, 100_000, True)
    assert 2000 <= len(kept) <= 4002


@pytest.mark.slow
def test_comparing(visitor):
    """What each run was is asserted here. bench/ has the times."""
    code = """import os, numpy as np, bridge
from bridge.core import profiling
bridge.install()
os.mkdir("new")
a = np.ones((200, 200), "f4")
print((a @ a).sum())
with open("/tmp/runs", "a") as log:
    log.write("sSbB"[2 * bridge.is_installed() + bool(profiling.active)])"""
    assert visitor.press("compare", code) == "Done."
    visitor.photograph("compare")
    assert visitor["output"].text == "8e+06"
    assert re.fullmatch(
        r"[\d.]+× the speed of stock NumPy.|No diff.*|The timings.*", visitor["verdict"].text
    )
    assert re.search("The median run.*stock NumPy.*bridge.*matmul", visitor["report"].text, re.S)
    visitor.press("run", "print(open('/tmp/runs').read())")
    # Each side is warmed; then they take turns, with no profile open.
    assert re.fullmatch("BS(s+b+){4,}B", visitor["output"].text)

    verdicts = """from playground.comparing import _verdict
for stock in [3, 3, 3], [3, 3, 0.5], [1, 1.05, 0.5]:
    print(_verdict(stock, [1, 1, 1]))"""
    visitor.press("run", verdicts)
    assert re.fullmatch("3.0× the.*\n.*too noisy.*\nNo difference.*", visitor["output"].text)

    visitor.press("compare", "print(sum(range(10**5)))")
    assert visitor["verdict"].text.startswith("Nothing in this code was accelerated")
    explicit = "import bridge, numpy; a = numpy.ones((99, 99)); bridge.matmul(a, a)"
    visitor.press("compare", explicit)
    assert visitor["verdict"].text.startswith("This code calls bridge itself")


def test_comparing_bridge_numpy(visitor):
    code = """import bridge.numpy as np
from bridge.numpy.linalg import norm
x = np.ones(10**5) * 2 + 1
with open("/tmp/kinds", "a") as log:
    log.write(type(x).__name__[0] + type(norm(np.eye(2), axis=0)).__name__[0])"""
    assert visitor.press("compare", code) == "Done."
    assert re.search("stock NumPy.*bridge.*fused kernels", visitor["report"].text, re.S)
    visitor.press("run", "print(open('/tmp/kinds').read())")
    assert re.fullmatch("AAnn((nn)+(AA)+){4,}", visitor["output"].text)


def test_code_survives_a_reload_and_travels_by_link(visitor):
    own, linked = "print('mine ∑ & #')", "open('/tmp/ran', 'x'); print('theirs')"
    visitor.write(own)
    visitor["share"].click()
    link = visitor.driver.current_url
    visitor.driver.refresh()
    assert (visitor.choice, visitor["notice"].is_displayed()) == ("Your code", False)
    assert visitor.code.text == own

    visitor.open(f"#{urlencode({'code': linked})}")
    assert (visitor.settled(), visitor["output"].text) == ("Ready.", "")
    assert (visitor.code.text, visitor["notice"].is_displayed()) == (linked, True)
    assert visitor.press("run").startswith("Done")
    assert visitor.choose("Your code") == own

    visitor.driver.execute_script("localStorage.clear()")
    visitor.open(link.removeprefix(visitor.url))
    assert (visitor.choice, visitor.code.text) == ("From a link", own)


def test_no_edit_or_undo_loses_the_code_that_the_first_release_saved(writer):
    own = "print('mine')\nx = 1"
    writer.driver.execute_script("""
        sessionStorage.clear();
        localStorage.setItem("bridge-playground-code", "print('mine')\\nx = 1");
        localStorage.setItem("bridge-playground-choice", "Your code");""")
    writer.open()
    writer.code.send_keys(Keys.CONTROL, "z")
    assert (writer.choice, writer.code.text) == ("Your code", own)

    example = writer.choose("Matrix products")
    writer.code.send_keys(Keys.CONTROL, "z")
    assert (writer.choice, writer.code.text) == ("Matrix products", example)
    writer.write("edited")
    writer.open("#code=print%28%27%E2%88%91+%26+%23%27%29%0Ay+%3D+1+%2B+2")
    assert (writer.choice, writer.code.text) == ("From a link", "print('∑ & #')\ny = 1 + 2")
    writer.write("theirs")
    writer.code.send_keys("!")
    writer.driver.refresh()
    assert writer.code.text == "theirs!"
    assert writer.choose("Matrix products") == example
    assert writer.drafts() == {"Your code": own, "Your code 2": "edited", "Your code 3": "theirs!"}

    writer.code.send_keys(Keys.CONTROL, "a")
    writer.code.send_keys(Keys.DELETE)
    writer.open()
    assert [*writer.drafts()] == ["Your code", "Your code 2"]


def test_each_tab_keeps_its_own_code(writer):
    driver, first = writer.driver, writer.driver.current_window_handle
    writer.write("first")
    driver.switch_to.new_window("tab")
    second = driver.current_window_handle
    writer.open()
    assert writer.code.text == "first"
    writer.write("second")
    driver.switch_to.window(first)
    writer.until(lambda: writer.choice == "Your code 2")
    writer.code.send_keys("!")
    for tab, code in [(second, "second"), (first, "first!")]:
        driver.switch_to.window(tab)
        driver.refresh()
        assert writer.code.text == code
    assert writer.drafts() == {"Your code": "second", "Your code 2": "first!"}

    driver.execute_script("""
        for (let size = 2 ** 23; size >= 1; size /= 2)
            try { localStorage.setItem(size, "x".repeat(size)); } catch {}""")
    writer.write("too long for a full storage " * 2 + ".")
    assert writer["unsaved"].is_displayed()
    assert writer.drafts()["Your code 2"].startswith("too long")


@pytest.mark.slow
def test_a_failed_load_says_what_failed_and_can_be_retried(visitor, site, tmp_path):
    (wheel,) = ROOT.glob("dist/*.whl")
    (damaged := tmp_path / "damaged.wasm").write_text("no module")
    visitor.driver.execute_cdp_cmd("Network.enable", {})
    visitor.driver.execute_cdp_cmd("Network.setCacheDisabled", {"cacheDisabled": True})
    for name, served in [
        ("worker.js", tmp_path / "missing"),
        ("pyodide/pyodide.mjs", tmp_path / "missing"),
        ("pyodide/pyodide.asm.wasm", damaged),
        ("pyodide/python_stdlib.zip", tmp_path / "missing"),
        (f"pyodide/{wheel.name}", tmp_path / "missing"),
    ]:
        visitor.host.files = {PATH + name: served}
        visitor.driver.get("about:blank")
        visitor.driver.execute_cdp_cmd("Network.clearBrowserCache", {})
        visitor.open()
        assert re.match(f"Failed: .*{name} could not be loaded", visitor.settled())
    visitor.host.files.clear()
    assert visitor.press("retry") == "Ready."

    visitor.open_device_panel()
    visitor["distribution"].send_keys(f"{site.url}/nowhere/")
    assert "/nowhere/pyodide.mjs could not be loaded" in visitor.press("self_test")
    # Another origin, as a published distribution is.
    visitor["distribution"].clear()
    visitor["distribution"].send_keys(f"{site.url}/pyodide.js")
    assert visitor.press("retry") == "Done."
    assert visitor["verdict"].text == "Passed: all 6 checks."


@pytest.mark.slow
def test_on_a_phone_and_from_the_keyboard(visitor, tmp_path):
    driver = visitor.driver
    phone = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    download = {"behavior": "allow", "downloadPath": str(tmp_path)}
    driver.execute_cdp_cmd("Browser.setDownloadBehavior", download)

    def assert_readable():
        assert driver.execute_script("""
            const parts = [...document.querySelectorAll("#results *, button, select")];
            return parts.filter((part) => part.getBoundingClientRect().right > 360
                || parseFloat(getComputedStyle(part).fontSize) < 12).map((x) => x.outerHTML);
        """) == []  # fmt: skip

    def is_on_screen(*names):
        top = "return arguments[0].getBoundingClientRect().top"
        return all(0 <= driver.execute_script(top, visitor[name]) < 400 for name in names)

    assert "1\n2\n3" in driver.find_element("class name", "cm-lineNumbers").text
    before = visitor.code.text
    visitor.code.send_keys(Keys.CONTROL, Keys.ENTER)
    assert visitor.settled().startswith("Done in")
    assert (driver.switch_to.active_element, visitor.code.text) == (visitor.code, before)
    visitor.photograph("phone")
    assert is_on_screen("stop", "status", "output")
    assert_readable()
    ActionChains(driver).send_keys(Keys.TAB, Keys.ENTER).perform()
    assert visitor.settled().startswith("Done in")
    assert driver.switch_to.active_element == visitor["run"]
    assert visitor.press("run", "1 / 0").startswith("Failed")
    visitor.photograph("phone-error")
    assert is_on_screen("stop", "status", "output")

    visitor.open_device_panel()
    assert visitor.press("benchmark") == "Done."
    assert "Pyodide to_js" in visitor["report"].text
    driver.execute_script("results.scrollIntoView()")
    visitor.photograph("benchmark")
    assert_readable()
    driver.find_element("link text", "Save as JSON").click()
    saved = tmp_path / "bridge-benchmark.json"
    visitor.until(lambda: saved.exists() and saved.stat().st_size)
    assert json.loads(saved.read_text()).keys() >= {"hardware", "transfers", "products"}
