"""Times the contenders of a job in rotating rounds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from .job import Contender, Job
from .results import OURS, SLOW_SECONDS, WARM_UP_SECONDS, Samples
from .stats import lacks_runs, median
from .system import BenchError, remove
from .timing import time_once
from .workspace import Workspace

MAX_ROUNDS = 40

Item = TypeVar("Item")


def rotated(items: Sequence[Item], turn: int) -> list[Item]:
    start = turn % len(items)
    return [*items[start:], *items[:start]]


@dataclass
class _Entrant:
    contender: Contender
    samples: Samples

    def is_due(self, has_time: bool) -> bool:
        samples = self.samples
        if samples.problem:
            return False
        if not samples.seconds or lacks_runs(samples):
            return True
        return has_time and median(samples) < SLOW_SECONDS


def measure(space: Workspace, job: Job, budget: float, ours_only: bool) -> list[Samples]:
    """Raises BenchError if one of our commands fails; a peer's problem goes into its samples."""
    entrants = [
        _Entrant(c, Samples(c.tool, c.variant, command=space.display(c.command)))
        for c in job.contenders
        if c.tool == OURS or not ours_only
    ]
    try:
        job.set_up()
        for entrant in entrants:
            _run(space, job, entrant, first=True)
        deadline = time.monotonic() + budget
        for turn in range(MAX_ROUNDS):
            has_time = time.monotonic() < deadline
            for entrant in rotated(entrants, turn):
                if entrant.is_due(has_time):
                    _run(space, job, entrant, first=False)
    finally:
        if job.output:
            remove(job.output)
    return [entrant.samples for entrant in entrants]


def _run(space: Workspace, job: Job, entrant: _Entrant, first: bool) -> None:
    """The first run is the one whose output is checked, and if it is short, only a warm-up."""
    contender, samples = entrant.contender, entrant.samples
    if job.output:
        remove(job.output)
    contender.prepare()
    try:
        run = time_once(contender.command, space.stdout, contender.timeout)
    finally:
        server_peak = contender.finish() if contender.finish else None
    if run is None:
        samples.stopped_after = contender.timeout
        _give_up(entrant, f"stopped after {contender.timeout:g} s", "")
        return
    if run.status not in contender.statuses:
        _give_up(entrant, f"failed with status {run.status}", run.stderr)
        return
    if first:
        try:
            contender.check()
        except BenchError as error:
            _give_up(entrant, "wrong output", str(error))
            return
        if job.output and job.output.is_file():
            samples.image_bytes = job.output.stat().st_size
        if job.output and contender.temporary_bytes:
            remove(job.output)
            samples.temporary_bytes = contender.temporary_bytes()
        samples.warmed_up = run.seconds < WARM_UP_SECONDS
        if samples.warmed_up:
            return
    samples.seconds.append(round(run.seconds, 6))
    samples.peak_bytes.append(run.peak_bytes if server_peak is None else server_peak)


def _give_up(entrant: _Entrant, problem: str, detail: str) -> None:
    samples = entrant.samples
    if samples.tool == OURS:
        raise BenchError(f"`{samples.command}`: {problem}\n{detail}".strip())
    samples.problem = problem
    samples.seconds, samples.peak_bytes = [], []
