"""Builds a Meson project into a wheel for Pyodide, with conda-forge's Emscripten."""

import json
import os
import re
import runpy
import shutil
import subprocess
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Sections = dict[str, dict[str, object]]


class Toolchain:
    """In the folder `work`, for the Pyodide in `runtime`. `tools` are further conda packages."""

    def __init__(self, runtime: Path, work: Path, tools: Sequence[str]) -> None:
        self.work, self.prefix, self._runtime = work, work / "env", runtime
        self.python = python_of(runtime)
        if not (self.prefix / "bin" / "emcc").exists():
            if shutil.which("micromamba") is None:
                raise SystemExit("This needs micromamba on the PATH, to install Emscripten.")
            create = [
                "micromamba",
                "create",
                "-y",
                "-q",
                "-p",
                str(self.prefix),
                "-c",
                "conda-forge",
            ]
            basics = [f"python={self.python}", "emscripten=4.0.9", "ninja", "pkg-config"]
            subprocess.run([*create, *basics, *tools], check=True)
        self.variables = os.environ | {
            "CONDA_PREFIX": str(self.prefix),
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(self.prefix / "lib" / "pkgconfig"),
        }
        self._configure_python()

    def _configure_python(self) -> None:
        """Only pyconfig.h depends on the platform, and the runtime has its values."""
        header = self.prefix / f"include/python{self.python}/pyconfig.h"
        if not (hosts := header.with_suffix(".host")).exists():
            header.rename(hosts)
        with zipfile.ZipFile(self._runtime / "python_stdlib.zip") as library:
            data = library.extract("_sysconfigdata__emscripten_wasm32-emscripten.py", header.parent)
        macros = set(re.findall(r"(?:define|undef) (\w+)", hosts.read_text()))
        settings = runpy.run_path(data)["build_time_vars"] | {"_GNU_SOURCE": 1}
        defined = {x: value for x, value in settings.items() if x in macros and type(value) is int}
        lines = [f"#define {name} {value}" for name, value in defined.items() if value]
        replace(header, "\n".join(["#pragma once", *lines, ""]))

    def run(self, *command: object, **options: Any) -> str:
        settings = {"check": True, "cwd": self.work, "env": self.variables, "text": True}
        return str(subprocess.run(list(map(str, command)), **settings, **options).stdout)  # type: ignore[call-overload]

    def installed(
        self, meson: Sequence[object], source: Path, own: Sections, options: Mapping[str, object]
    ) -> Path:
        """The project's site-packages. `own` is added to Meson's cross file."""
        machine = {
            "system": "emscripten",
            "cpu_family": "wasm32",
            "cpu": "wasm",
            "endian": "little",
        }
        properties = {"longdouble_format": "IEEE_QUAD_LE", "skip_sanity_check": True}
        sections: Mapping[str, Any] = own | {"host_machine": machine, "properties": properties}
        lines = []
        for name, section in sections.items():
            lines += [f"[{name}]", *(f"{key} = {json.dumps(x)}" for key, x in section.items())]
        out, cross_file = self.work / f"{source.name}.out", self.work / "cross.ini"
        replace(cross_file, "\n".join(lines).replace('"', "'"))
        if not (out / "build.ninja").exists():
            settings = {"debug": "false", "b_ndebug": "true", **options}
            chosen = [f"-D{name}={value}" for name, value in settings.items()]
            self.run(
                *meson, "setup", out, source, "--prefix=/", f"--cross-file={cross_file}", *chosen
            )
        self.run("ninja", "--quiet", "-C", out, f"-j{os.cpu_count()}")
        staged = out.with_suffix(".installed")
        self.run(
            *meson,
            "install",
            "--quiet",
            "--no-rebuild",
            "--skip-subprojects",
            "-C",
            out,
            f"--destdir={staged}",
        )
        return next(staged.rglob("site-packages"))


def lock_of(runtime: Path) -> Any:
    return json.loads((runtime / "pyodide-lock.json").read_text())


def python_of(runtime: Path) -> str:
    return str(lock_of(runtime)["info"]["python"].rpartition(".")[0])


def replace(path: Path, text: str) -> None:
    """Only if that changes it, and by a new file, since conda's are links into its cache."""
    if not path.exists() or path.read_text("latin-1") != text:
        path.unlink(missing_ok=True)
        path.write_text(text, "latin-1")
        path.chmod(0o755)


def pack(installed: Path, source: Path, wheel: Path) -> None:
    with zipfile.ZipFile(wheel.with_suffix(".part"), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in installed.rglob("*"):
            name = path.relative_to(installed).as_posix()
            if path.is_file() and path.suffix not in (".a", ".pyc"):
                archive.write(path, re.sub(r"\w+-linux-gnu\.so$", "wasm32-emscripten.so", name))
        archive.write(source / "PKG-INFO", f"{source.name}.dist-info/METADATA")
        archive.writestr(f"{source.name}.dist-info/RECORD", "")
    wheel.with_suffix(".part").rename(wheel)
