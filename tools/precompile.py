"""Runs inside Pyodide, and writes the bytecode that every test run would otherwise compile anew."""

import importlib.util
import py_compile
import sys
import zipfile
from pathlib import Path

# With all that they import.
PACKAGES = "numpy.ma numpy.random numpy.testing pytest hypothesis.extra.numpy bridge.array".split()


def _bytecode(source: bytes, path: str) -> bytes:
    """It is checked against the source's hash, since unpacking gives a file a new time."""
    Path("/tmp/source.py").write_bytes(source)
    checked = py_compile.PycInvalidationMode.CHECKED_HASH
    py_compile.compile("/tmp/source.py", "/tmp/code", path, doraise=True, invalidation_mode=checked)
    return Path("/tmp/code").read_bytes()


library = next(path for path in sys.path if path.endswith(".zip"))
with zipfile.ZipFile(library) as plain, zipfile.ZipFile("/output/stdlib.zip", "w") as compiled:
    for name in plain.namelist():
        compiled.writestr(name, source := plain.read(name))
        if name.endswith(".py"):
            compiled.writestr(f"{name}c", _bytecode(source, f"{library}/{name}"))

for name in PACKAGES:
    importlib.import_module(name)
sys.pycache_prefix = "/bytecode"
files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
with zipfile.ZipFile("/output/packages.zip", "w") as compiled:
    for file in files:
        if "site-packages" in file and file.endswith(".py"):
            cached = importlib.util.cache_from_source(file)
            compiled.writestr(cached[1:], _bytecode(Path(file).read_bytes(), file))
