"""Write the recipe for the wheel in dist/, as a folder for a distribution's packages/."""

import argparse
import hashlib
import json
import string
from pathlib import Path
from urllib.parse import urlsplit

from tools.server import ROOT

RECIPE = Path("pyodide-tensor-bridge", "meta.yaml")


def write(wheel: Path, url: str, packages: Path) -> Path:
    if not urlsplit(url).netloc:
        raise SystemExit(f"URL must say where you publish {wheel.name}, and is {url!r}.")
    if not url.endswith(".whl"):
        url = f"{url.rstrip('/')}/{wheel.name}"
    text = string.Template((ROOT / "recipe" / RECIPE).read_text()).substitute(
        url=json.dumps(url),
        version=json.dumps(wheel.name.split("-")[1]),
        sha256=json.dumps(hashlib.sha256(wheel.read_bytes()).hexdigest()),
    )
    (packages / RECIPE).parent.mkdir(parents=True, exist_ok=True)
    (packages / RECIPE).write_text(text)
    return packages / RECIPE


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.recipe", description=__doc__)
    parser.add_argument("url", help="of the published wheel, or of its folder")
    parser.add_argument("packages", type=Path)
    options = parser.parse_args()
    print("Wrote", write(next(ROOT.glob("dist/*.whl")), options.url, options.packages))
