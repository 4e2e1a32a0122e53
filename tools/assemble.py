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

RUNTIME_FILES = ("pyodide.mjs", "pyodide.js", "pyodide.asm.*", "python_stdlib.zip")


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


def _without_extensions(wheel: Path, folder: Path) -> None:
    """Write a host's wheel of a package whose compiled part is optional as a pure one."""
    pure = folder / f"{'-'.join(wheel.name.split('-')[:2])}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(pure, "w") as target:
        for name in source.namelist():
            if not name.endswith((".so", ".pyd")):
                target.writestr(name, source.read(name))


def wheels() -> list[Path]:
    downloaded = ROOT / "build" / "wheels"
    for wheel in downloaded.glob("host/*.whl"):
        _without_extensions(wheel, downloaded)
    return [*downloaded.glob("*.whl"), *ROOT.glob("dist/*.whl")]


def assemble(runtime: Path, wheels: list[Path], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for file in [*(x for pattern in RUNTIME_FILES for x in runtime.glob(pattern)), *wheels]:
        shutil.copy(file, folder)
    packages = {entry["name"]: entry for entry in map(_lock_entry, wheels)}
    for entry in packages.values():
        entry["depends"] = [name for name in entry["depends"] if name in packages]
    info = json.loads((runtime / "pyodide-lock.json").read_text())["info"]
    (folder / "pyodide-lock.json").write_text(json.dumps({"info": info, "packages": packages}))


if __name__ == "__main__":
    assemble(ROOT / "node_modules" / "pyodide", wheels(), DIST)
