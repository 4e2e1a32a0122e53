"""What later work is held to: the last release's reference and examples, and its wheel.

python -m tools.release names           put bridge.__version__ into the docs' names of what is built
python -m tools.release note [COMMIT]   write tests/released.json, from that commit's docs
python -m tools.release wheel FOLDER    build the wheel of the release that is noted there
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.server import ROOT

NOTES = ROOT / "tests" / "released.json"


def _git(*arguments: str) -> str:
    return subprocess.run(
        ["git", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def names() -> None:
    version = re.findall(r'__version__ = "(.*)"', (ROOT / "bridge/__init__.py").read_text())[0]
    in_a_name = r"(?<=tensor[_-]bridge-)\d[\w.]*(?=-py3|\.tgz)"
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        page.write_text(re.sub(in_a_name, version, page.read_text()))


def note(commit: str = "HEAD") -> None:
    listed = _git("ls-tree", "-r", "--name-only", commit, "README.md", "docs").split()
    pages = {x: _git("show", f"{commit}:{x}") for x in listed if x.endswith(".md")}
    promised = {
        "commit": _git("rev-parse", "--short", commit).strip(),
        "reference": re.findall(r"(?m)^\| `.*", pages["docs/api.md"]),
        "examples": {
            language: re.findall(rf"(?ms)^```{language}\n(.*?)^```", "\n".join(pages.values()))
            for language in ("python", "js")
        },
    }
    NOTES.write_text(json.dumps(promised, indent=2, ensure_ascii=False) + "\n")


def wheel(folder: str) -> None:
    target = Path(folder).resolve()
    with tempfile.TemporaryDirectory() as source:
        _git("archive", "--output", f"{source}/all.tar", json.loads(NOTES.read_text())["commit"])
        subprocess.run(["tar", "xf", "all.tar"], cwd=source, check=True)
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(target)]
        subprocess.run(build, cwd=source, check=True)
    (built,) = target.glob("*.whl")
    (target / "wheel.json").write_text(json.dumps({"name": built.name}))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["names"]:
            names()
        case ["note", *commit]:
            note(*commit)
        case ["wheel", folder]:
            wheel(folder)
        case _:
            sys.exit(__doc__)
