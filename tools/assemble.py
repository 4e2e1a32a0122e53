"""Assemble build/dist: Pyodide from npm, the wheels, and a lock file that lists only those."""

import email
import hashlib
import json
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

from tools.server import DIST, ROOT

RUNTIME_FILES = (
    "pyodide.mjs",
    "pyodide.js",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
)


def _canonical(requirement: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def _lock_entry(wheel: Path) -> dict[str, Any]:
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        path = next(name for name in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        metadata = email.message_from_bytes(archive.read(path))
    needs = [need for need in metadata.get_all("Requires-Dist", []) if "extra" not in need]
    return {
        "name": _canonical(metadata["Name"]),
        "version": metadata["Version"],
        "file_name": wheel.name,
        "install_dir": "site",
        "package_type": "package",
        "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
        "imports": sorted({name.split("/")[0] for name in names if name.endswith("/__init__.py")}),
        "depends": sorted(set(map(_canonical, needs))),
    }


def _without_extensions(wheel: Path) -> Path:
    """A host's wheel of a package whose compiled part is optional, as a pure one."""
    pure = DIST / f"{'-'.join(wheel.name.split('-')[:2])}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(pure, "w") as target:
        for name in source.namelist():
            if not name.endswith((".so", ".pyd")):
                target.writestr(name, source.read(name))
    return pure


def assemble() -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir(parents=True)
    runtime = ROOT / "node_modules" / "pyodide"
    wheels = [*ROOT.glob("build/wheels/*.whl"), *ROOT.glob("dist/*.whl")]
    for file in [*(runtime / name for name in RUNTIME_FILES), *wheels]:
        shutil.copy(file, DIST)
    wheels += map(_without_extensions, ROOT.glob("build/wheels/host/*.whl"))
    packages = {entry["name"]: entry for entry in map(_lock_entry, wheels)}
    for entry in packages.values():
        entry["depends"] = [name for name in entry["depends"] if name in packages]
    info = json.loads((runtime / "pyodide-lock.json").read_text())["info"]
    (DIST / "pyodide-lock.json").write_text(json.dumps({"info": info, "packages": packages}))


if __name__ == "__main__":
    assemble()
