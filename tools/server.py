"""Serves the build and the project's files on loopback, and hears back from the page."""

import contextlib
import io
import os
import threading
import zipfile
from collections.abc import Callable, Iterator, Mapping
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).resolve().parents[1]
DIST = Path(os.environ.get("PYODIDE_DIST", ROOT / "build" / "dist")).resolve()
# What Pyodide finds under /project.
PROJECT_PARTS = ("tests", "bench", "examples", "docs", "playground", "README.md", "CHANGELOG.md")

Listener = Callable[[str, bytes], None]


def _project_archive(extra_files: Mapping[str, Path]) -> bytes:
    files = dict(extra_files)
    for part in PROJECT_PARTS:
        for path in [ROOT / part, *(ROOT / part).rglob("*")]:
            if path.is_file() and "__pycache__" not in path.parts:
                files[path.relative_to(ROOT).as_posix()] = path
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)
    return packed.getvalue()


class Server(ThreadingHTTPServer):
    def __init__(
        self, port: int, listener: Listener | None, extra_files: Mapping[str, Path], assets: Path
    ) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.listener, self.extra_files = listener, extra_files
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files: dict[str, Path] = {}
        self.is_isolated = False
        self.is_cdn = False
        # By URL prefix; the first match wins.
        self.folders = {
            "/page/": ROOT / "tools" / "page",
            "/assets/": assets,
            "/npm/": ROOT / "node_modules",
            "/": DIST,
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that is closed in mid-request is no error."""


class _Handler(SimpleHTTPRequestHandler):
    server: Server
    extensions_map = {  # noqa: RUF012
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".wasm": "application/wasm",
    }

    def translate_path(self, path: str) -> str:
        if path in self.server.files:
            return str(self.server.files[path])
        prefix = next((p for p in self.server.folders if path.startswith(p)), "/")
        self.directory = str(self.server.folders[prefix])
        return super().translate_path(path[len(prefix) - 1 :])

    def end_headers(self) -> None:
        # The build can then stand in for a published distribution, which is another origin's.
        if self.server.is_cdn or getattr(self, "directory", "") == str(DIST):
            self.send_header("Access-Control-Allow-Origin", "*")
        if self.server.is_isolated:
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def _reply(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        if self.path == "/project.zip":
            self._reply(200, _project_archive(self.server.extra_files))
        elif self.path == "/alive" and self.server.listener is not None:
            # The reply never ends, so the connection lasts as long as the page does.
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.connection.recv(1)
            self.server.listener("gone", b"")
        else:
            super().do_GET()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # Any site can post to a loopback port; only our own page is heard.
        if self.server.listener is None or self.headers.get("Origin") not in (
            None,
            self.server.url,
        ):
            self._reply(403)
            return
        self.server.listener(unquote(urlsplit(self.path).path[1:]), body)
        self._reply(200)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextlib.contextmanager
def serve(
    listener: Listener | None = None,
    extra_files: Mapping[str, Path] = {},
    assets: Path = ROOT / "build" / "assets",
    port: int = 0,
) -> Iterator[Server]:
    """`listener` gets the path and body of each POST."""
    if not (DIST / "pyodide-lock.json").exists():
        raise SystemExit(f"{DIST} is missing. Run `make build` first.")
    with Server(port, listener, extra_files, assets) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
