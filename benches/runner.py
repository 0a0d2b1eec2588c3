"""Runs the chosen rows, printing and storing each as it ends."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from . import machine, results, stats
from .goals import judge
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


def run_rows(space: Workspace, rows: Sequence[Row], budget: float, store: Path | None) -> None:
    """Without a `store`, only our tools run. A row that fails does not stop the others."""
    failed = []
    for number, row in enumerate(rows, 1):
        started = time.monotonic()
        print(f"[{number}/{len(rows)}] {printable(row.name)}", flush=True)
        try:
            result = _run_row(space, row, budget, ours_only=store is None)
        except BenchError as error:
            log(f"  FAILED: {error}")
            failed.append(row.name)
            space.unstage()
            continue
        if store:
            results.save(store, result)
        _print(result, time.monotonic() - started)
    if failed:
        raise BenchError(
            f"these rows failed, and their samples were not stored: {' '.join(failed)}"
        )


def _run_row(space: Workspace, row: Row, budget: float, ours_only: bool) -> RowResult:
    job = row.job()
    samples = measure(space, job, budget, ours_only)
    for entry in samples:
        entry.version = "" if ours_only else space.tools.version(entry.tool)
    return RowResult(
        name=row.name,
        title=job.title,
        machine=machine.describe(space.cache),
        cores=machine.cores(),
        date=datetime.now(UTC).date().isoformat(),
        goals=[goal for goal in job.goals if not (ours_only and goal.kind in NEED_A_PEER)],
        samples=samples,
    )


def _print(result: RowResult, elapsed: float) -> None:
    for samples in result.samples:
        outcome = samples.problem or (
            f"{stats.duration(stats.median(samples)):>9} {stats.memory(max(samples.peak_bytes)):>10}"
            f" {len(samples.seconds):3} runs"
            + (f" {samples.image_bytes:>13,} bytes" if samples.image_bytes else "")
        )
        print(f"  {f'{samples.tool} {samples.variant}':31} {outcome}")
    for verdict in (judge(result, goal) for goal in result.goals):
        print(f"  {verdict.word}: {verdict.goal} ({verdict.measured})")
    print(f"  the row took {elapsed:.0f} s", flush=True)
