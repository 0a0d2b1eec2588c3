"""What operations return."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._names import to_text
from ._path import Path


@dataclass(frozen=True)
class Extracted:
    entries: int
    bytes: int
    problems: list[str]
    """A sentence for each entry, device or attribute that could not be restored."""
    owners_not_restored: int
    set_id_bits_dropped: int


@dataclass(frozen=True)
class Saved:
    file_size: int
    filesystem_size: int
    room: int | None
    """By how much the filesystem can still grow; `None` if the file grows with it."""
    warnings: list[str]


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "replaced", "removed", "moved", "changed"]
    path: str
    entries: int
    """More than one when a tree is added or removed."""
    detail: str | None


@dataclass(frozen=True)
class Difference:
    status: Literal["added", "removed", "changed", "renamed"]
    path: str
    """After a rename, the new one."""
    old: Path | None
    new: Path | None
    changes: list[str]
    """Such as `content`, `mode` and `owner`."""
    patch: bytes | None


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning"]
    rule: str
    path: str | None
    message: str
    count: int
    allowed: bool
    offset: int
    """That of the filesystem that it is about."""


@dataclass(frozen=True)
class Verdict:
    """True if nothing was found but warnings and what was allowed."""

    ok: bool
    findings: list[Finding]

    def __bool__(self) -> bool:
        return self.ok


def _exact_path(record: Mapping[str, Any]) -> Any:
    """JSON has a name that is not UTF-8 as hex digits."""
    return to_text(bytes.fromhex(record["path_hex"])) if "path_hex" in record else record["path"]


def change_of(record: Mapping[str, Any]) -> Change:
    return Change(record["kind"], _exact_path(record), record["entries"], record["detail"])


def verdict_on_image(json_report: str, offset: int) -> Verdict:
    report = json.loads(json_report)
    return _verdict(report["ok"], [report | {"offset": offset}])


def verdict_on_file(json_report: str) -> Verdict:
    report = json.loads(json_report)
    return _verdict(report["ok"], report["filesystems"])


def _verdict(ok: bool, filesystems: Iterable[Mapping[str, Any]]) -> Verdict:
    findings = [
        Finding(
            severity=record["severity"],
            rule=record["rule"],
            path=_exact_path(record),
            message=record["message"],
            count=record["count"],
            allowed=record.get("allowed", False),
            offset=filesystem["offset"],
        )
        for filesystem in filesystems
        for record in filesystem["findings"]
    ]
    return Verdict(ok, findings)
