"""The raw samples, and how they are stored: a JSON file for each section, a line for each row."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from .system import BenchError, write_whole

OURS = "backhand"

MIN_RUNS = 5
SLOW_SECONDS = 10  # from here on one run is enough
WARM_UP_SECONDS = 1  # a shorter first run is only a warm-up

GoalKind = Literal[
    "speedup",  # over the peer `against`, or else the fastest peer
    "seconds",
    "peak",  # bytes
    "peak-per-entry",  # of `amount` entries
    "entry-rate",  # `amount` entries
    "byte-rate",  # `amount` bytes
    "size",  # of the image, as a share above that of the peer `against`
    "image-growth",  # as a share above `amount` bytes
    "overhead",  # in time, as a share above our variant `against`
    "temporary",  # the peak of temporary files, as a multiple of the image
]


@dataclass(frozen=True)
class Goal:
    """What our tool has to reach in a row."""

    kind: GoalKind
    limit: float
    against: str = ""
    amount: int = 0


@dataclass
class Samples:
    """All the timed runs of one command."""

    tool: str
    variant: str = ""  # of a second command of ours, which is there to compare with
    version: str = ""
    command: str = ""
    seconds: list[float] = field(default_factory=list)
    peak_bytes: list[int] = field(default_factory=list)
    image_bytes: int = 0
    temporary_bytes: int | None = None
    warmed_up: bool = True
    problem: str = ""  # why there are no samples
    stopped_after: float = 0  # the time-out, if the command passed it


@dataclass
class RowResult:
    """One run of a row. Ratios are taken only within it."""

    name: str
    title: str
    build: str
    machine: str
    date: str
    goals: list[Goal]
    samples: list[Samples]

    @property
    def section(self) -> str:
        return self.name.split("/")[0]

    def ours(self, variant: str = "") -> Samples:
        return next(s for s in self.samples if (s.tool, s.variant) == (OURS, variant))

    def peers(self) -> list[Samples]:
        return [s for s in self.samples if s.tool != OURS]

    def peer(self, tool: str) -> Samples | None:
        return next((s for s in self.peers() if s.tool == tool), None)


def load(directory: Path) -> list[RowResult]:
    return [row for path in sorted(directory.glob("*.json")) for row in _load_file(path)]


def save(directory: Path, result: RowResult) -> None:
    """Replaces the samples of this row and of no other."""
    path = directory / f"{result.section}.json"
    rows = {row.name: row for row in (_load_file(path) if path.exists() else [])}
    rows[result.name] = result
    _write_file(path, rows.values())


def keep_only(directory: Path, names: Sequence[str]) -> None:
    """Drops all other rows, and puts these in their order."""
    for path in directory.glob("*.json"):
        rows = {row.name: row for row in _load_file(path)}
        if kept := [rows[name] for name in names if name in rows]:
            _write_file(path, kept)
        else:
            path.unlink()


def _write_file(path: Path, rows: Iterable[RowResult]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, "[\n" + ",\n".join(json.dumps(asdict(row)) for row in rows) + "\n]\n")


def _load_file(path: Path) -> list[RowResult]:
    try:
        return [_row_from(record) for record in json.loads(path.read_text(encoding="utf-8"))]
    except (ValueError, TypeError, KeyError) as error:
        raise BenchError(f"{path} is not a file of samples: {error}") from error


def _row_from(record: dict[str, Any]) -> RowResult:
    record["goals"] = [Goal(**goal) for goal in record["goals"]]
    record["samples"] = [Samples(**samples) for samples in record["samples"]]
    return RowResult(**record)
