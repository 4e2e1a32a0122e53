"""What `benchmark` returns."""

import json
import os
from typing import NamedTuple

from bridge.benchmark import chart
from bridge.benchmark.products import BreakEven
from bridge.benchmark.transfers import Transfer
from bridge.core import tables


def size_label(nbytes: float) -> str:
    return f"{nbytes / 2**20:.4g} MiB" if nbytes >= 2**20 else f"{nbytes / 2**10:.4g} KiB"


def time_label(seconds: float) -> str:
    scale, unit = (
        (1, "s") if seconds > 0.9995 else (1e3, "ms") if seconds > 9.995e-4 else (1e6, "µs")
    )
    return f"{seconds * scale:.3g} {unit}"


class _Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


class Report:
    """Print it, display it in a notebook, or save it with `to_json`.

    hardware: the browser, the GPU and the versions.
    transfers: each has `path`, `direction`, `nbytes`, `seconds`, `gb_per_second` and `copies`.
    products: for each backend, the seconds of a float32 product by the side of its matrices.
    break_even: each has `backend`, `beats_numpy_from` and `beats_simd_from`, a side or None.
    notes: what could not be measured.
    """

    def __init__(
        self,
        hardware: dict[str, str],
        transfers: list[Transfer],
        products: dict[str, dict[int, float]],
        break_even: list[BreakEven],
        notes: list[str],
    ) -> None:
        self.hardware, self.transfers, self.products = hardware, transfers, products
        self.break_even, self.notes = break_even, notes

    def _by_path(self) -> dict[str, dict[int, Transfer]]:
        paths: dict[str, dict[int, Transfer]] = {}
        for transfer in self.transfers:
            paths.setdefault(transfer.path, {})[transfer.nbytes] = transfer
        return paths

    def _tables(self) -> list[_Table]:
        sizes = sorted({transfer.nbytes for transfer in self.transfers})
        moves = _Table(["path", "direction", "copies", *map(size_label, sizes), "GB/s"], [])
        for path, found in self._by_path().items():
            last = found[max(found)]
            times = [time_label(found[size].seconds) if size in found else "" for size in sizes]
            rate = f"{last.gb_per_second:.3g}" if last.copies else "no copy"
            moves.rows.append([path, last.direction, f"{last.copies:g}", *times, rate])
        pays = _Table(["float32 n × n on", "beats stock NumPy", "beats simd"], [])
        for name, *sides in self.break_even:
            cells = [f"from n = {side}" if side else "never" for side in sides]
            pays.rows.append([name, cells[0], "" if name == "simd" else cells[1]])
        facts = [*map(list, self.hardware.items()), *(["note", note] for note in self.notes)]
        return [moves, pays, _Table(["device", ""], facts)]

    def __repr__(self) -> str:
        return "\n\n".join(tables.as_text(*table) for table in self._tables())

    def _chart(self) -> str:
        lines = {
            path: [(size, transfer.seconds) for size, transfer in found.items()]
            for path, found in self._by_path().items()
        }
        return chart.log_log("Time of one transfer", lines, size_label, time_label) if lines else ""

    def _repr_html_(self) -> str:
        return self._chart() + "".join(tables.as_html(*table) for table in self._tables())

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as JSON, with the attributes above as its keys. `path` also gets it."""
        fields = vars(self) | {
            "transfers": [x._asdict() | {"gb_per_second": x.gb_per_second} for x in self.transfers],
            "break_even": [x._asdict() for x in self.break_even],
        }
        text = json.dumps({"version": 1, **fields}, indent=1)
        if path is not None:
            with open(path, "w", encoding="utf-8") as file:
                file.write(text)
        return text
