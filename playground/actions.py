"""What the playground's buttons do."""

import dataclasses
import io
import json
import sys
from time import perf_counter
from typing import NoReturn

import bridge
from bridge.benchmark.report import size_label, time_label
from playground import comparing, page
from playground.outcome import Outcome
from playground.program import Program, print_error
from playground.self_test import run_all, verdict_on

_MAX_TRANSFER = 32 * 2**20


async def run(code: str) -> Outcome:
    program = Program(code)
    with bridge.install(), bridge.profile() as seen:
        started = perf_counter()
        await program.run()
        seconds = perf_counter() - started
    outcome = Outcome(f"Done in {time_label(seconds)}.")
    outcome.add_profile(seen, seconds)
    return outcome


async def compare(code: str) -> Outcome:
    return await comparing.compare(Program(code))


def _unbroken(label: str) -> str:
    return label.replace(" ", "\N{NO-BREAK SPACE}")


async def benchmark(code: str) -> Outcome:
    report = await bridge.benchmark(max_bytes=_MAX_TRANSFER, progress=page.progress)
    outcome = Outcome(benchmark=report.to_json(), notes=report.notes)
    largest = {transfer.path: transfer for transfer in report.transfers}
    outcome.add_table(
        "The largest transfer on each path",
        ["Path", "Size", "Copies", "Time"],
        [
            [
                path,
                _unbroken(size_label(x.nbytes)),
                f"{x.copies:g}",
                _unbroken(time_label(x.seconds)),
            ]
            for path, x in largest.items()
        ],
    )
    _, pays, device = report._tables()
    outcome.add_table("From which size a backend pays", *pays)
    outcome.add_table("This device", ["Part", "Is"], device.rows[: len(report.hardware)])
    return outcome


async def self_test(code: str) -> Outcome:
    has_passed, verdict = verdict_on(await run_all())
    outcome = Outcome("Done." if has_passed else "The self-test failed.", not has_passed)
    outcome.verdict = verdict
    with bridge.install():
        outcome.add_table("This device", ["Part", "State"], [*map(list, bridge.info()._rows())])
    return outcome


def _unbuffered(descriptor: int) -> io.TextIOWrapper:
    """Stop ends Python at once, with whatever it had yet to write."""
    file = io.FileIO(descriptor, "w", closefd=False)
    return io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)


class _NoInput(io.TextIOBase):
    def read(self, size: int | None = -1) -> NoReturn:
        raise EOFError("The playground cannot ask for input. Write the value in the code instead.")

    readline = read


async def perform(action: str, code: str) -> str:
    """The outcome, as JSON."""
    sys.stdin, sys.stdout, sys.stderr = _NoInput(), _unbuffered(1), _unbuffered(2)
    page.start_job()
    try:
        outcome = await {x.__name__: x for x in (run, compare, benchmark, self_test)}[action](code)
    except BaseException as error:
        line = print_error(error)
        where = f" at line {line}" if line else ""
        outcome = Outcome(f"Failed{where}: {type(error).__name__}.", True, line)
    finally:
        bridge.uninstall()
    return json.dumps(dataclasses.asdict(outcome))
