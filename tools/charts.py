"""Draw the charts of the README and of docs/performance.md.

python -m tools.charts                  speed.svg, from that page's first table
python -m tools.charts transfers.json   the other two, from a report of `benchmark()`
"""

import json
import math
import re
import sys
from html import escape
from pathlib import Path

from bridge.benchmark.chart import log_log
from bridge.benchmark.report import size_label, time_label
from tools.server import ROOT

_DOCS = ROOT / "docs"
_WIDTH, _BARS_START, _BARS_WIDTH, _ROW = 720, 250, 260, 26
_COLOURS = {"one core": "#0072b2", "8 cores": "#009e73", "a GPU": "#d55e00"}


def _bar(top: int, row: tuple[str, str, str], greatest: float) -> str:
    work, place, ratio = row
    against = "stock, on one core" if place == "one core" else f"our one core, on {place}"
    width = round(_BARS_WIDTH * math.log(float(ratio), greatest))
    return (
        f'<text x="{_BARS_START - 10}" y="{top + 14}" text-anchor="end">{escape(work)}</text>'
        f'<rect x="{_BARS_START}" y="{top}" width="{width}" height="18" fill="{_COLOURS[place]}"/>'
        f'<text x="{_BARS_START + width + 8}" y="{top + 14}">{ratio}× {against}</text>'
    )


def headlines() -> dict[str, str]:
    page = (_DOCS / "performance.md").read_text().replace("`", "")
    rows = re.findall(rf"^\| (.+) \| ({'|'.join(_COLOURS)}) \| ([\d.]+) \|$", page, re.MULTILINE)
    greatest = max(float(ratio) for *_, ratio in rows)
    bars = [_bar(44 + _ROW * number, row, greatest) for number, row in enumerate(rows)]
    return {
        "speed": '<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="14" '
        f'viewBox="0 0 {_WIDTH} {50 + _ROW * len(rows)}" width="{_WIDTH}" fill="#222">'
        '<rect width="100%" height="100%" fill="#fff"/>'
        f'<text x="{_WIDTH // 2}" y="24" text-anchor="middle" font-weight="bold">'
        f"How many times as fast, in Pyodide (log scale)</text>{''.join(bars)}</svg>"
    }


def of_report(path: Path) -> dict[str, str]:
    report = json.loads(path.read_text())
    transfers: dict[str, list[tuple[float, float]]] = {}
    for entry in report["transfers"]:
        transfers.setdefault(entry["path"], []).append((entry["nbytes"], entry["seconds"]))
    products = {
        backend: [(int(side), taken) for side, taken in times.items() if int(side).bit_count() == 1]
        for backend, times in report["products"].items()
    }
    return {
        "transfers": log_log("Time of one transfer", transfers, size_label, time_label),
        "products": log_log("float32 n × n, ndarray to ndarray", products, str, time_label),
    }


if __name__ == "__main__":
    for name, svg in (of_report(Path(sys.argv[1])) if sys.argv[1:] else headlines()).items():
        (_DOCS / f"{name}.svg").write_text(svg + "\n")
