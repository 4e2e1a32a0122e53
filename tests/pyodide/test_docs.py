"""Runs the manual's examples and looks up its names: today's, and those of the last release."""

import functools
import inspect
import json
import re
from pathlib import Path

import js
import numpy as np
import pytest
from pyodide.code import eval_code_async, run_js

import bridge
from bridge.adapters import onnx, tfjs
from bridge.adapters._onnx.graph import single_node
from tests import libraries

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = json.loads((ROOT / "tests/released.json").read_text())
REFERENCE = re.findall(r"(?m)^\| `.*", (ROOT / "docs/api.md").read_text())


def blocks(language):
    names = {code: f"released-{i}" for i, code in enumerate(RELEASED["examples"][language])}
    for page in PAGES:
        found = re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
        names |= {code: f"{page.name}-{number}" for number, code in enumerate(found)}
    # Only `make test-slow` fetches the models.
    return [
        pytest.param(code, id=name, marks=[pytest.mark.slow] * ("Xenova/" in code))
        for code, name in names.items()
        # test_scipy_arrays.py runs those.
        if not re.search("from (scipy|sklearn)", code)
    ]


async def serve_transformers_from_here():
    package = "@huggingface/transformers"
    env = (await libraries.imported(f"{package}/dist/transformers.min.js")).env
    env.remoteHost, env.remotePathTemplate = f"{js.site}/assets/transformers/", "{model}/"
    env.backends.onnx.wasm.wasmPaths = f"{js.site}/npm/{package}/node_modules/onnxruntime-web/dist/"


@pytest.mark.parametrize("code", blocks("python"))
async def test_python(code, tmp_path, monkeypatch, capsys):
    """The pinned npm packages stand in for their copies on the CDN."""
    vector = "float32", "n"
    monkeypatch.chdir(tmp_path)
    Path("add.onnx").write_bytes(single_node("Add", {"x": vector, "y": vector}, {"z": vector}))
    if "Xenova/" in code:
        await serve_transformers_from_here()
    if "import autograd" in code:
        await js.pyodide.loadPackage("autograd")
    code = re.sub(r"@[\d.]+/", "/", code.replace("https://cdn.jsdelivr.net", js.site))
    await eval_code_async(code, {})
    assert "assert " in code or capsys.readouterr().out.strip()


def test_no_example_is_left_out():
    """test_for_users.py and test_npm_package.py, in tests/host, run the files to copy."""
    for page in PAGES:
        to_copy = {"README.md": "html javascript", "starting.md": "html javascript json py"}
        files = to_copy.get(page.name, "").split()
        languages = set(re.findall(r"(?m)^ *```(\w+)", page.read_text()))
        assert languages <= {"python", "js", "sh", "text", "mermaid", *files}
        assert "python" in languages


# By a name that only one example has: what to look at once it has run, and what that must be.
EFFECTS = {
    "putImageData": (
        "[...context.getImageData(0, 0, 1, 1).data, ...(await posted).data.shape]",
        [9, 9, 9, 255, 2, 2, 4],
    ),
    "stale": ("[...view.data]", [0] * 16),
    "js_api": ("[input.data[0], ...output.shape, output.dtype]", [9, 2, 3, "float32"]),
}


@pytest.mark.parametrize("code", blocks("js"))
async def test_javascript(code, monkeypatch):
    ((seen, expected),) = (effect for name, effect in EFFECTS.items() if name in code)
    image = np.tile(np.uint8([9, 9, 9, 255]), (2, 2, 1))
    monkeypatch.setattr("__main__.array", image, raising=False)
    run = run_js(f"""async (view) => {{
        const context = new OffscreenCanvas(2, 2).getContext("2d");
        const {{port1: worker, port2}} = new MessageChannel();
        const posted = new Promise((resolve) => {{ port2.onmessage = resolve; }});
        {code}
        return {seen};
    }}""")
    with bridge.share(image) as lent:
        assert (await run(lent.js)).to_py() == expected


def _names_in(cell):
    """Each name in code, with its parameters if they are shown."""
    quoted = re.findall(r"`(?:await )?([^`]*)`", cell)
    return [found.groups() for x in quoted if (found := re.fullmatch(r"([\w.]+)(?:\((.*)\))?", x))]


def _found(name):
    """A name that the reference gives without a module stands in both of the libraries'."""
    first = name.partition(".")[0]
    owners = [x for x in (bridge, bridge.adapters) if hasattr(x, first)][:1] or [onnx, tfjs]
    return [functools.reduce(getattr, name.split("."), owner) for owner in owners]


def _assert_takes(function, parameters):
    """Every call that the parameters allow, by position and by name, must bind alike."""
    shown = inspect.signature(eval(f"lambda {parameters.replace(' MiB', '')}: 0")).parameters
    ours = inspect.signature(function)
    needed = [name for name, x in shown.items() if x.default is x.empty]
    placed = [name for name, x in shown.items() if x.kind is not x.KEYWORD_ONLY]
    optional = {name: name for name in shown if name not in needed}
    ours.bind(
        *[name for name in needed if name in placed], **{x: x for x in needed if x not in placed}
    )
    for count in (len([x for x in needed if x in placed]), len(placed)):
        named = {x: x for x in shown if x not in placed[:count]}
        bound = ours.bind(*placed[:count], **named).arguments
        assert {name: bound[name] for name in optional} == optional


def _profile():
    with bridge.install(), bridge.profile() as seen:
        np.exp(np.ones((99, 99)) @ np.eye(99))
    return [seen, seen.calls[0], seen.loops["exp"]]


# For the rows that list members: what has them.
OWNERS = {
    "info": lambda: [bridge.info()],
    "profile": _profile,
    "stats": lambda: [type("Keys", (), bridge.stats())],
    "share": lambda: [bridge.share(b"")],
    "js_api": lambda: [bridge.js_api()],
    "Array": lambda: [bridge.Array],
    "GPUArray": lambda: [bridge.GPUArray],
    "jit": lambda: [bridge.jit(abs)],
    "random.default_rng": lambda: [bridge],
    "gpu_pool": lambda: [bridge.gpu_pool],
    "tfjs.wrap": lambda: [tfjs.Wrapped],
    "onnx.InferenceSession": lambda: [onnx.InferenceSession],
    "onnx.NodeArg": lambda: [onnx.NodeArg],
}


def _has(owner, name):
    first, _, rest = name.lstrip(".").partition(".")
    return hasattr(owner, first) and (not rest or _has(getattr(owner, first), rest))


@pytest.mark.parametrize(
    "row", dict.fromkeys([*REFERENCE, *RELEASED["reference"]]), ids=lambda x: x[3:24]
)
def test_the_names_of_the_reference(row):
    names, members = map(_names_in, row.split(" | "))
    assert names or "%load_ext" in row
    for name, parameters in names:
        for value in _found(name):
            if parameters is not None:
                _assert_takes(value, parameters)
    if names and names[0][0] in OWNERS:
        owners = OWNERS[names[0][0]]()
        assert members
        assert [name for name, _ in members if not any(_has(x, name) for x in owners)] == []


@pytest.mark.parametrize(
    "changed",
    [
        lambda a, d=0, b=0, *, c=0: 0,
        lambda a, b, *, c=0: 0,
        lambda a, b=0, /, *, c=0: 0,
        lambda a, *, b=0, c=0: 0,
        lambda a, b=0: 0,
    ],
)
def test_a_breaking_change_is_noticed(changed):
    _assert_takes(lambda a, b=1, c=2, d=3: 0, "a, b=0, *, c=0")
    with pytest.raises((TypeError, KeyError)):
        _assert_takes(changed, "a, b=0, *, c=0")


def test_the_reference_names_the_whole_api():
    listed = [name for row in REFERENCE for name, _ in _names_in(row.split(" | ")[0])]
    found = [x for name in listed for x in (*_found(name), *_found(name.partition(".")[0]))]
    public = [getattr(x, name) for x in (bridge, onnx, tfjs) for name in x.__all__]
    assert [x for x in public if x not in [*found, bridge.adapters]] == []


def test_the_docs_name_this_versions_wheel():
    named = [x for page in PAGES for x in re.findall(r"_bridge-(.*?)-py3", page.read_text())]
    assert set(named) == {bridge.__version__}
    assert f"\n## {bridge.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
