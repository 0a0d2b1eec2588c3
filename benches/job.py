"""What a row of the benchmark consists of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .results import Goal
from .system import Word

MIB = 1 << 20

PIPE_INTO = ("sh", "-c", 'cat "$0" | "$@"')
"""Put before a file and a command, it gives the command that file through a pipe."""

Check = Callable[[], None]
"""Raises BenchError if the output of the run that just ended is wrong."""


def nothing() -> None:
    """The step of a job that needs none."""


@dataclass(frozen=True)
class Contender:
    """One command to time."""

    tool: str
    command: Sequence[Word]
    check: Check
    variant: str = ""
    statuses: tuple[int, ...] = (0,)
    timeout: float = 600
    prepare: Callable[[], object] = nothing  # before each run, untimed
    finish: Callable[[], int] | None = None  # after it; gives the peak of a server that it used
    temporary_bytes: Callable[[], int] | None = None  # runs it once more, untimed, to see those


@dataclass(frozen=True)
class Job:
    """Commands that are timed in turn. Making a job fills the cache and runs none of our tools."""

    title: str
    contenders: Sequence[Contender]
    goals: Sequence[Goal] = field(default_factory=list)
    output: Path | None = None  # removed before each run; if it is a file, its size is recorded
    set_up: Callable[[], object] = nothing  # once, untimed


@dataclass(frozen=True)
class Row:
    """The name is `section/...`. The job is made on demand, since its fixtures are costly."""

    name: str
    job: Callable[[], Job]
