"""Run with pyodide-build's Python: checks the side modules' imports.

Each import must be an export of the pinned Pyodide's main module or of our first one, or part
of dynamic linking.
"""

import tempfile
import zipfile
from pathlib import Path

from auditwheel_emscripten.emscripten_tools.webassembly import Module

ROOT = Path(__file__).resolve().parents[1]
LINKING = {
    "memory",
    "__indirect_function_table",
    "__stack_pointer",
    "__memory_base",
    "__table_base",
}


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise SystemExit(otherwise)


def check_imports(path: Path, offered: set[str]) -> None:
    with Module(path) as module:
        require(not module.parse_dylink_section().needed, f"{path.name} needs other libraries.")
        own = {export.name for export in module.get_exports()}
        wanted = {entry.field for entry in module.get_imports()} - LINKING - own
    require(wanted <= offered, f"{path.name} imports what Pyodide lacks: {wanted - offered}")
    print(f"Pyodide exports all {len(wanted)} imports of {path.name}")


def main() -> None:
    with Module(ROOT / "node_modules/pyodide/pyodide.asm.wasm") as runtime:
        # Emscripten's JavaScript library, which the runtime imports, is offered too.
        offered = {export.name for export in runtime.get_exports()}
        offered |= {entry.field for entry in runtime.get_imports()}
    with (
        zipfile.ZipFile(next(ROOT.glob("dist/*.whl"))) as wheel,
        tempfile.TemporaryDirectory() as folder,
    ):
        modules = [x for x in wheel.namelist() if x.endswith(".wasm") and "worker" not in x]
        with Module(Path(wheel.extract("bridge/native/plain.wasm", folder))) as first:
            offered |= {export.name for export in first.get_exports()}
        for name in modules:
            check_imports(Path(wheel.extract(name, folder)), offered)


main()
