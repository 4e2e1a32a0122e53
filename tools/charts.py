"""Draw the charts of docs/performance.md: python -m tools.charts transfers.json"""

import json
import sys
from pathlib import Path

from bridge.benchmark.chart import log_log
from bridge.benchmark.report import size_label, time_label
from tools.server import ROOT


def main(path: Path) -> None:
    report = json.loads(path.read_text())
    transfers: dict[str, list[tuple[float, float]]] = {}
    for entry in report["transfers"]:
        transfers.setdefault(entry["path"], []).append((entry["nbytes"], entry["seconds"]))
    products = {
        backend: [(int(side), taken) for side, taken in times.items() if int(side).bit_count() == 1]
        for backend, times in report["products"].items()
    }
    charts = {
        "transfers": log_log("Time of one transfer", transfers, size_label, time_label),
        "products": log_log("float32 n × n, ndarray to ndarray", products, str, time_label),
    }
    for name, svg in charts.items():
        (ROOT / "docs" / f"{name}.svg").write_text(svg + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
