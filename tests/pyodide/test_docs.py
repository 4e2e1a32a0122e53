"""Runs every Python and JavaScript code block of the manual."""

import re
from pathlib import Path

import js
import numpy as np
import pytest
from pyodide.code import eval_code_async, run_js

import bridge
from bridge.adapters._onnx.graph import single_node

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(pattern.findall(page.read_text()))
    ]


@pytest.mark.parametrize("code", blocks("python"))
async def test_python(code, tmp_path, monkeypatch):
    """The pinned npm packages stand in for their copies on the CDN."""
    vector = "float32", "n"
    monkeypatch.chdir(tmp_path)
    Path("add.onnx").write_bytes(single_node("Add", {"x": vector, "y": vector}, {"z": vector}))
    code = re.sub(r"@[\d.]+/", "/", code.replace("https://cdn.jsdelivr.net", js.site))
    assert "assert " in code or "print(" in code
    await eval_code_async(code, {})


def test_no_example_is_left_out():
    """tests/host/test_for_users.py runs the files of the pages to copy."""
    for page in PAGES:
        files = {"html", "javascript"} if page.name in ("README.md", "starting.md") else set()
        languages = set(re.findall(r"(?m)^ *```(\w+)", page.read_text()))
        assert languages <= {"python", "js", "sh", "text", "mermaid", *files}
        assert "python" in languages


@pytest.mark.parametrize("code", blocks("js"))
async def test_javascript(code, monkeypatch):
    image = np.full((2, 2, 4), 255, "u1")
    monkeypatch.setattr("__main__.array", image, raising=False)
    run = run_js(f"""async (view) => {{
        const context = new OffscreenCanvas(2, 2).getContext("2d");
        const worker = new MessageChannel().port1;
        {{ {code} }}
        return true;
    }}""")
    with bridge.share(image) as lent:
        assert await run(lent.js)


def test_the_reference_names_the_whole_api():
    from bridge.adapters import onnx, tfjs

    reference = (ROOT / "docs/api.md").read_text()
    names = [*bridge.__all__, *onnx.__all__, *tfjs.__all__]
    assert [name for name in names if not re.search(rf"[`. ]{name}\b", reference)] == []
