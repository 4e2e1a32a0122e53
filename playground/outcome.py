"""What a job hands to the page. js/results.js draws it."""

import dataclasses
from collections import defaultdict
from typing import Any, TypedDict

from bridge.core.profiling import Profile

_MAX_SHARES, _LEAST_SHARE = 8, 0.002
_REST = "Python, the rest of NumPy, and any wait for the GPU"


class Share(TypedDict):
    what: str
    where: str
    isOurs: bool
    seconds: float


@dataclasses.dataclass
class Outcome:
    status: str = "Done."
    failed: bool = False
    line: int | None = None
    verdict: str = ""
    times: list[Share] = dataclasses.field(default_factory=list)
    shares: list[Share] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    tables: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    benchmark: str = ""

    def add_table(self, title: str, header: list[str], rows: list[list[str]]) -> None:
        self.tables.append({"title": title, "header": header, "rows": rows})

    def add_profile(self, seen: Profile, seconds: float) -> None:
        """`seconds` is the time of the whole run."""
        spent: defaultdict[tuple[str, str], float] = defaultdict(float)
        for call in seen.calls:
            shapes = ", ".join("×".join(map(str, shape)) for shape in call.shapes)
            spent[f"{call.op} {shapes}", call.backend] += call.seconds
        spent.update({(name, "simd"): loop.seconds for name, loop in seen.loops.items()})
        self.shares = [
            Share(what=what, where=where, isOurs=where != "numpy", seconds=taken)
            for (what, where), taken in sorted(spent.items(), key=lambda x: -x[1])[:_MAX_SHARES]
            if taken >= _LEAST_SHARE * seconds
        ]
        rest = max(seconds - sum(share["seconds"] for share in self.shares), 0)
        self.shares.append(Share(what=_REST, where="", isOurs=False, seconds=rest))
        self.notes += dict.fromkeys(f"{call.backend}: {call.detail}" for call in seen.calls)
