"""Runs the chosen rows, printing and storing each as it ends."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from . import machine, results, summary
from .job import Row
from .measure import measure
from .results import RowResult
from .system import BenchError, log
from .tables import printable
from .workspace import Workspace

NEED_A_PEER = ("speedup", "size")


def prepare_rows(rows: Sequence[Row]) -> None:
    for row in rows:
        log(f"preparing {row.name}")
        row.job()


def not_yet_stored(rows: Sequence[Row], build: str, store: Path) -> list[Row]:
    stored = {result.name for result in results.load(store) if result.build == build}
    return [row for row in rows if row.name not in stored]


def run_rows(
    space: Workspace, rows: Sequence[Row], build: str, budget: float, store: Path | None
) -> None:
    """Without a `store`, only our tools run. A row that fails does not stop the others."""
    failed = []
    for number, row in enumerate(rows, 1):
        started = time.monotonic()
        print(f"[{number}/{len(rows)}] {printable(row.name)}", flush=True)
        try:
            result = _run_row(space, row, build, budget, ours_only=store is None)
        except BenchError as error:
            log(f"  FAILED: {error}")
            failed.append(row.name)
            continue
        finally:
            space.unstage()
        if store:
            results.save(store, result)
        took = f"  the row took {time.monotonic() - started:.0f} s"
        print(*summary.lines(result), took, sep="\n", flush=True)
    if failed:
        raise BenchError(
            f"these rows failed, and their samples were not stored: {' '.join(failed)}"
        )


def _run_row(space: Workspace, row: Row, build: str, budget: float, ours_only: bool) -> RowResult:
    job = row.job()
    samples = measure(space, job, budget, ours_only)
    for entry in samples:
        entry.version = "" if ours_only else space.tools.version(entry.tool)
    return RowResult(
        name=row.name,
        title=job.title,
        build=build,
        machine=machine.describe(space.cache),
        date=datetime.now(UTC).date().isoformat(),
        goals=[goal for goal in job.goals if not (ours_only and goal.kind in NEED_A_PEER)],
        samples=samples,
    )
