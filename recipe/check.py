"""Run with pyodide-build's Python: validates the recipe, and the side modules' imports.

Each import must be an export of the pinned Pyodide's main module, or part of dynamic linking.
"""

import email
import tempfile
import zipfile
from pathlib import Path

from auditwheel_emscripten.exports import get_exports_dylib
from auditwheel_emscripten.imports import get_imports_dylib
from auditwheel_emscripten.module import parse_dylink_section
from pyodide_build.recipe.spec import MetaConfig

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


def check_recipe(wheel: zipfile.ZipFile) -> None:
    recipe = MetaConfig.from_yaml(ROOT / "recipe/pyodide-tensor-bridge/meta.yaml")
    path = next(name for name in wheel.namelist() if name.endswith("/METADATA"))
    metadata = email.message_from_bytes(wheel.read(path))
    ours, built = (
        (recipe.package.name, recipe.package.version),
        (metadata["Name"], metadata["Version"]),
    )
    require(ours == built, f"The recipe is for {ours}, but the wheel is {built}.")
    print("The recipe is valid for", *ours)


def check_imports(module: Path, offered: set[str]) -> None:
    require(not parse_dylink_section(module).needed, f"{module.name} needs other libraries.")
    own = {export.name for export in get_exports_dylib(module)}
    wanted = {entry.field for entry in get_imports_dylib(module)} - LINKING - own
    require(wanted <= offered, f"{module.name} imports what Pyodide lacks: {wanted - offered}")
    print(f"Pyodide exports all {len(wanted)} imports of {module.name}")


def main() -> None:
    runtime = get_exports_dylib(ROOT / "node_modules/pyodide/pyodide.asm.wasm")
    with (
        zipfile.ZipFile(next(ROOT.glob("dist/*.whl"))) as wheel,
        tempfile.TemporaryDirectory() as folder,
    ):
        check_recipe(wheel)
        for build in ("plain", "relaxed"):
            module = Path(wheel.extract(f"bridge/native/{build}.wasm", folder))
            check_imports(module, {export.name for export in runtime})


main()
