"""Write the playground into a folder that any static host can serve, under any path."""

import argparse
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

from tools import assemble
from tools.server import DIST, ROOT

SITE = ROOT / "build" / "site"
SOURCE = ROOT / "playground"
_PACKAGES = ("pyodide-tensor-bridge", "numpy", "micropip")


def _wheels() -> list[Path]:
    packages = json.loads((DIST / "pyodide-lock.json").read_text())["packages"]
    names = {need for name in _PACKAGES for need in (name, *packages[name]["depends"])}
    return [DIST / packages[name]["file_name"] for name in sorted(names)]


def write(folder: Path) -> None:
    assemble.assemble(DIST, _wheels(), folder / "pyodide")
    for name in ("index.html", "style.css"):
        shutil.copy(SOURCE / name, folder)
    with zipfile.ZipFile(folder / "python.zip", "w", strict_timestamps=False) as archive:
        for path in SOURCE.glob("*.py"):
            archive.write(path, path.relative_to(ROOT))
    bundle = [str(ROOT / "node_modules/.bin/esbuild"), "js/page.js", "js/worker.js", "--bundle"]
    options = ["--format=esm", "--minify", "--loader:.py=text", "--log-level=warning"]
    subprocess.run([*bundle, *options, f"--outdir={folder.resolve()}"], cwd=SOURCE, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.site", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=SITE)
    write(parser.parse_args().folder)
