"""The suites that run inside Pyodide, by name."""

from tools.server import ROOT

SUITES = {
    path.stem.removeprefix("test_"): path.relative_to(ROOT).as_posix()
    for path in (ROOT / "tests" / "pyodide").rglob("test_*.py")
}
