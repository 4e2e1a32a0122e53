"""Measures transfers on this device. With `--output`, the runner keeps the report and its chart."""

from pathlib import Path

import bridge

report = await bridge.benchmark()
print(report)
report.to_json("/output/transfers.json")
Path("/output/transfers.html").write_text(report._repr_html_())
