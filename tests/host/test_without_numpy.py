"""The layers below NumPy on an older Pyodide, which needs no build of its NumPy."""

import json

from tools.server import ROOT


def test_views_and_kernels_on_0_29(chromium):
    (wheel,) = ROOT.glob("dist/*.whl")
    program = (ROOT / "tests/programs/without_numpy.py").read_text()
    version, lines = chromium(bare=True).run_js(
        f"""
        const {{ loadPyodide }} = await import("/npm/pyodide-0.29/pyodide.mjs");
        const lines = [];
        const old = await loadPyodide({{stdout: (line) => lines.push(line)}});
        const wheel = await (await fetch("/{wheel.name}")).arrayBuffer();
        old.unpackArchive(wheel, "zip", {{extractDir: "/wheel"}});
        old.runPython({json.dumps(program)});
        return [old.version, lines];
        """,
        pyodide_checks=False,
    )
    assert version.startswith("0.29.")
    assert lines == ["works: This view was released, so its array may be gone."]
