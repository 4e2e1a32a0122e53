"""The wheel, the layering of the packages, the runner and the demo."""

import ast
import graphlib
import re
import subprocess
import sys
import zipfile

import pytest

from tools.server import ROOT

LAYERS = """core buffers products routing graph devices array numpy array_api random interop
pictures adapters patch aio benchmark""".split()


def run(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_one_pure_wheel_holds_everything():
    (wheel,) = ROOT.glob("dist/*.whl")
    assert wheel.name.endswith("-py3-none-any.whl")
    expected = {
        *(f"native/{x}{y}.wasm" for x in ("plain", "relaxed") for y in ("", "_worker")),
        *(f"native/{x}_{y}.wasm" for x in ("plain", "relaxed") for y in ("maths", "fft")),
        *(f"native/{name}.wasm" for name in ("linalg", "loops", "random", "openblas", "filters")),
        *(f"native/licenses/{name}.txt" for name in ("numpy", "lapack", "highway", "pocketfft")),
        "shaders/products/gemm.wgsl",
        "js/gpu/stream.js",
    }
    assert {f"bridge/{name}" for name in expected} <= set(zipfile.ZipFile(wheel).namelist())


@pytest.mark.quick
def test_the_docs_name_this_wheel():
    (wheel,) = ROOT.glob("dist/*.whl")
    text = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    assert set(re.findall(r"pyodide_tensor_bridge-\S+\.whl", text)) == {wheel.name}, "make format"


def imports():
    """For each module of the package, those that it imports, in functions and for types too."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "bridge").rglob("*.py")
    }

    def named_in(node):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (member if member in paths else node.module for member in members)
        for child in ast.iter_child_nodes(node):
            yield from named_in(child)

    return {
        name: paths.keys() & set(named_in(ast.parse(path.read_text())))
        for name, path in paths.items()
        if name != "bridge"
    }


@pytest.mark.quick
def test_a_package_imports_only_those_before_it():
    def layer(name):
        return LAYERS.index(name.split(".")[1])

    graph = imports()
    upward = [(x, y) for x in graph for y in graph[x] if y == "bridge" or layer(y) > layer(x)]
    assert upward == []


def back_doors(tree):
    """Ways to reach another module that `imports` cannot see."""
    ours = {
        alias.asname or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("bridge")
        for alias in node.names
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            owner, is_private = ast.unparse(node.value), re.match(r"_[a-z]", node.attr)
            is_patch = isinstance(node.ctx, ast.Store) and owner.split(".")[0] in ours
            # What a call gives is no module of ours.
            is_patch = is_patch and "(" not in owner
            is_peek = is_private and owner in ours and owner.islower()
            if is_patch or is_peek or node.attr in ("import_module", "__import__"):
                yield ast.unparse(node)
        if isinstance(node, ast.Attribute | ast.Constant | ast.FunctionDef | ast.Name):
            name = next(
                getattr(node, x) for x in ("attr", "name", "id", "value") if hasattr(node, x)
            )
            if re.fullmatch(r"_bridge_\w*[a-z]|__import__", str(name)):
                yield name


@pytest.mark.quick
def test_no_module_has_a_back_door():
    samples = [
        "importlib.import_module('bridge.array_api')",
        "getattr(x, '_bridge_backend')",
        "from bridge.adapters import threads; threads.backend.most = 2",
        "from bridge.adapters import threads; threads._pool()",
    ]
    assert all(list(back_doors(ast.parse(sample))) for sample in samples)
    # The root is above every layer, and loads its names at first use.
    paths = set((ROOT / "bridge").rglob("*.py")) - {ROOT / "bridge/__init__.py"}
    assert [(x.name, y) for x in paths for y in back_doors(ast.parse(x.read_text()))] == []


@pytest.mark.quick
def test_the_graph_holds_no_wgsl():
    for path in (ROOT / "bridge/graph").glob("*.py"):
        assert not re.search(r"(?i)wgsl|shader|vec[234]|\b[uif]32\b|\{0\}", path.read_text()), path


@pytest.mark.quick
def test_no_modules_import_each_other():
    graph = imports()
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()


@pytest.mark.parametrize(
    ("flags", "ending", "status"),
    [
        ([], "sys.exit(7)", 7),
        pytest.param(["--worker"], "1 / 0", 1, marks=pytest.mark.elsewhere),
        pytest.param(["--timeout", "60"], "while 1: pass", 124, marks=pytest.mark.elsewhere),
    ],
)
def test_the_runner_streams_output_and_returns_the_status(tmp_path, flags, ending, status):
    program = tmp_path / "program.py"
    program.write_text(
        "import asyncio, sys\nawait asyncio.sleep(0)\n"
        "print(sys.platform, sys.argv[1:], flush=True)\n"
        f"open('/output/note', 'w').close()\n{ending}\n"
    )
    result = run("tools.run", *flags, "--output", tmp_path, program, "--flag")
    assert (result.returncode, result.stdout) == (status, "emscripten ['--flag']\n")
    assert ("ZeroDivisionError" in result.stderr) == (status == 1)
    assert (tmp_path / "note").exists() == (status != 124)


def test_the_runner_notices_a_crashed_tab(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import asyncio, js\nprint('leaving', flush=True)\n"
        "js.location.href = '/page/blank.html'\nawait asyncio.Event().wait()"
    )
    result = run("tools.run", "--precompiled", program)
    assert (result.returncode, result.stdout) == (125, "leaving\n")


@pytest.mark.slow
def test_the_demo_sees_a_cat():
    assert run("examples.resnet.prepare", "build/assets/resnet").returncode == 0
    result = run("tools.run", "--packages", "planer", "examples/resnet/classify.py")
    assert result.returncode == 0, result.stderr
    top = next(line for line in result.stdout.splitlines() if line.startswith("  1."))
    assert "cat" in top
    assert "simd" in result.stdout


@pytest.mark.elsewhere
def test_the_demo_without_a_model_hub(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    assert "seeded" in run("examples.resnet.prepare", tmp_path / "resnet").stdout
    result = run(
        "tools.run", "--assets", tmp_path, "--packages", "planer", "examples/resnet/classify.py"
    )
    assert result.returncode == 0, result.stderr
    assert "seeded" in result.stdout


@pytest.mark.quick
def test_the_docs_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
