"""Run a Python file, or pytest, inside Pyodide in Chromium, Firefox, WebKit or Node.

    python -m tools.run examples/resnet/classify.py
    python -m tools.run --gpu hardware pytest tests/pyodide/gpu/test_webgpu.py
    python -m tools.run --firefox pytest tests/pyodide/array/test_fusion.py

The software GPU is lavapipe in Firefox, and SwiftShader elsewhere.
The output is streamed, and the exit status is the program's. Files may use top-level await.
"""

import argparse
import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from tools import browsers, server

TIMED_OUT, CRASHED = 124, 125


def _parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tools.run",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add = parser.add_argument
    add("--browser", help="Chromium's path (default: $CHROMIUM, or found on PATH)")
    add("--node", action="store_true", help="use Node ($NODE, or found on PATH), not a browser")
    add("--node-webgpu", action="store_true", help="use Node, with npm's webgpu as navigator.gpu")
    add("--firefox", action="store_true", help="use Firefox (--browser, $FIREFOX, or on PATH)")
    add("--webkit", action="store_true", help="use WebKitGTK, which has Safari's engine")
    add("--precompiled", action="store_true", help="start sooner, with the tests' bytecode")
    add("--csp", action="store_true", help="allow the page no eval but wasm-unsafe-eval")
    add("--isolated", action="store_true", help="send COOP and COEP, which peers' threads need")
    add("--gpu", choices=list(browsers.GPU_FLAGS), default="software")
    add("--worker", action="store_true", help="run Pyodide in a module worker")
    add("--no-jspi", action="store_true", help="remove JSPI before Pyodide loads")
    add("--packages", default="", help="further packages to load, with commas between")
    add("--assets", type=Path, default=server.ROOT / "build" / "assets", help="served at /assets")
    add("--output", type=Path, help="receives the files that the program leaves in /output")
    add("--shaders", action="store_true", help="write those that it compiles to the output too")
    add("--timeout", type=float, default=1800, help="seconds without any output")
    add("program", help="a Python file, or the word pytest")
    add("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args(argv)
    if options.program != "pytest" and not Path(options.program).is_file():
        parser.error(f"{options.program} is not a file")
    return options


def _browser_command(options: argparse.Namespace, profile: Path) -> list[str]:
    if options.webkit:
        return [browsers.xvfb(), "--auto-servernum", options.browser or browsers.webkit()]
    if options.firefox:
        preferences = browsers.FIREFOX_PREFERENCES | {"dom.webgpu.enabled": options.gpu != "none"}
        lines = [f'user_pref("{name}", {json.dumps(x)});\n' for name, x in preferences.items()]
        profile.mkdir()
        (profile / "user.js").write_text("".join(lines))
        return [options.browser or browsers.firefox(), "--headless", "--profile", str(profile)]
    flags = [*browsers.chromium_flags(options.gpu), f"--user-data-dir={profile}"]
    # Without a debugging port, the headless shell exits as soon as the page has loaded.
    flags += ["--remote-debugging-port=0", "--enable-logging=stderr"]
    return [options.browser or browsers.chromium(), *flags]


def _environment(options: argparse.Namespace) -> dict[str, str]:
    if options.webkit:
        return os.environ | browsers.WEBKIT_SETTINGS
    if options.gpu == "software" and options.firefox:
        return os.environ | {"VK_ICD_FILENAMES": browsers.lavapipe()}
    if options.gpu == "software" and options.node_webgpu:
        return os.environ | browsers.swiftshader_settings()
    return dict(os.environ)


@contextlib.contextmanager
def _browser(options: argparse.Namespace, url: str, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    command, env = [*_browser_command(options, log.parent / "profile"), url], _environment(options)
    with log.open("wb") as sink:
        process = subprocess.Popen(
            command, stdout=sink, stderr=sink, env=env, start_new_session=True
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _await_exit(
    process: subprocess.Popen[bytes], statuses: queue.Queue[int | None], timeout: float, log: Path
) -> int:
    """None is a sign of life. Only silence counts, since a busy machine makes any run long."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline and process.poll() is None:
        with contextlib.suppress(queue.Empty):
            if (status := statuses.get(timeout=0.2)) is not None:
                if status == CRASHED:
                    print(
                        log.read_text(errors="replace")[-3000:], "The tab crashed.", file=sys.stderr
                    )
                return status
            deadline = time.monotonic() + timeout
    ended = process.poll() is not None
    print(log.read_text(errors="replace")[-3000:], file=sys.stderr)
    print("The browser exited early." if ended else f"Silent for {timeout} s.", file=sys.stderr)
    return CRASHED if ended else TIMED_OUT


def _run_in_node(settings: dict[str, object], options: argparse.Namespace) -> int:
    script, runtime = server.ROOT / "tools/page/node.js", (server.DIST / "pyodide.mjs").as_uri()
    node = [os.environ.get("NODE", "node"), "--expose-gc", str(script)]
    command = [*node, json.dumps(settings | {"runtime": runtime, "webgpu": options.node_webgpu})]
    try:
        return subprocess.run(
            command, timeout=options.timeout, env=_environment(options), check=False
        ).returncode
    except subprocess.TimeoutExpired:
        return TIMED_OUT


def main(argv: list[str] | None = None) -> int:
    options = _parse(argv)
    statuses: queue.Queue[int | None] = queue.Queue()

    def hear(topic: str, body: bytes) -> None:
        if topic in ("stdout", "stderr"):
            stream = getattr(sys, topic)
            stream.buffer.write(body)
            stream.flush()
            statuses.put(None)
        elif topic == "exit":
            statuses.put(int(body))
        elif topic == "gone":
            statuses.put(CRASHED)
        elif topic.startswith("output/") and options.output:
            options.output.mkdir(parents=True, exist_ok=True)
            (options.output / Path(topic).name).write_bytes(body)

    program, extra_files = options.program, {}
    if program != "pytest":
        path = Path(program).resolve()
        inside = path.is_relative_to(server.ROOT)
        program = path.relative_to(server.ROOT).as_posix() if inside else path.name
        extra_files[program] = path
    settings: dict[str, object] = {
        "argv": [program, *options.arguments],
        "packages": [name for name in options.packages.split(",") if name],
        "precompiled": options.precompiled,
        "shaders": options.shaders,
        "jspi": not options.no_jspi,
        "worker": options.worker,
    }
    if options.node or options.node_webgpu:
        with server.serve(None, extra_files, options.assets) as site:
            return _run_in_node(settings | {"site": site.url}, options)
    page = "strict" if options.csp else "run"
    with (
        server.serve(hear, extra_files, options.assets) as site,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        site.is_isolated = options.isolated
        url, log = f"{site.url}/page/{page}.html#{quote(json.dumps(settings))}", Path(folder, "log")
        with _browser(options, url, log) as process:
            return _await_exit(process, statuses, options.timeout, log)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except browsers.MissingBrowser as missing:
        sys.exit(str(missing))
