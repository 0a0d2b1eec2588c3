"""The raw samples, and how they are stored: a JSON file for each section, a line for each row."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from .system import BenchError, write_whole

OURS = "backhand"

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
    "scaling",  # the worst factor in time for ten times the count
]


@dataclass(frozen=True)
class Goal:
    """What one variant of our tool has to reach in a row."""

    kind: GoalKind
    limit: float
    variant: str = ""
    against: str = ""
    amount: int = 0


@dataclass
class Samples:
    """All the timed runs of one command."""

    tool: str
    variant: str = ""
    count: int = 0  # of files or threads, where the variants form a series
    version: str = ""
    command: str = ""
    seconds: list[float] = field(default_factory=list)
    peak_bytes: list[int] = field(default_factory=list)
    image_bytes: int = 0
    warmed_up: bool = True
    problem: str = ""  # why there are no samples
    stopped_after: float = 0  # the time-out, if the command passed it


@dataclass
class RowResult:
    """One run of a row. Ratios are taken only within it."""

    name: str
    title: str
    machine: str
    cores: int
    date: str
    goals: list[Goal]
    samples: list[Samples]

    @property
    def section(self) -> str:
        return self.name.split("/")[0]

    def ours(self, variant: str) -> Samples | None:
        return next((s for s in self.samples if (s.tool, s.variant) == (OURS, variant)), None)

    def peers(self, variant: str) -> list[Samples]:
        return [s for s in self.samples if s.tool != OURS and s.variant == variant]

    def where_peer_ran(self, tool: str) -> "RowResult":
        """Only the variants that `tool` has too."""
        variants = {s.variant for s in self.samples if s.tool == tool}
        kept = [s for s in self.samples if s.variant in variants and s.tool in (OURS, tool)]
        return replace(self, samples=sorted(kept, key=lambda samples: samples.count))

    def series(self) -> list[Samples]:
        ours = (s for s in self.samples if s.tool == OURS and s.count)
        return sorted(ours, key=lambda samples: samples.count)


def load(directory: Path) -> list[RowResult]:
    return [row for path in sorted(directory.glob("*.json")) for row in _load_file(path)]


def save(directory: Path, result: RowResult) -> None:
    """Replaces the samples of this row and of no other."""
    path = directory / f"{result.section}.json"
    rows = {row.name: row for row in (_load_file(path) if path.exists() else [])}
    rows[result.name] = result
    directory.mkdir(parents=True, exist_ok=True)
    write_whole(
        path, "[\n" + ",\n".join(json.dumps(asdict(row)) for row in rows.values()) + "\n]\n"
    )


def _load_file(path: Path) -> list[RowResult]:
    try:
        return [_row_from(record) for record in json.loads(path.read_text(encoding="utf-8"))]
    except (ValueError, TypeError, KeyError) as error:
        raise BenchError(f"{path} is not a file of samples: {error}") from error


def _row_from(record: dict[str, Any]) -> RowResult:
    record["goals"] = [Goal(**goal) for goal in record["goals"]]
    record["samples"] = [Samples(**samples) for samples in record["samples"]]
    return RowResult(**record)
