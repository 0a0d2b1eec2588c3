"""The Markdown tables of the report."""

import re
from collections.abc import Iterable, Sequence

from . import stats
from .goals import speedup
from .results import RowResult, Samples
from .tools import SQUASHFS_TOOLS

ONE_RUN = " †"


def escape(text: str) -> str:
    """Keeps a name that a user chose from being read as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def jobs(rows: Sequence[RowResult], with_size: bool) -> str:
    """A line for each row, and a column for each peer that any of them has."""
    peers = list(dict.fromkeys(peer.tool for row in rows for peer in row.peers()))
    header = ["Job", "Time", "Memory", *peers, *(["Size"] if with_size else [])]
    lines = (
        [escape(row.title), *_own_cells(row.ours()), *(_ratio(row, peer) for peer in peers)]
        + ([_size(row)] if with_size else [])
        for row in rows
    )
    return _table(header, lines)


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *lines])


def _own_cells(ours: Samples) -> list[str]:
    memory = stats.memory(max(ours.peak_bytes))
    if ours.temporary_bytes is not None:
        memory += f", and {stats.memory(ours.temporary_bytes)} of temporary files"
    return [stats.duration(stats.median(ours)) + _mark(ours), memory]


def _ratio(row: RowResult, tool: str) -> str:
    peer, gain = row.peer(tool), speedup(row, tool)
    if peer is None:
        return ""
    return "fails" if gain is None else f"{gain}{_mark(peer)}"


def _size(row: RowResult) -> str:
    peer = row.peer(SQUASHFS_TOOLS)
    if peer is None or not peer.image_bytes:
        return ""
    return f"{row.ours().image_bytes / peer.image_bytes - 1:+.2%}"


def _mark(samples: Samples) -> str:
    return ONE_RUN if len(samples.seconds) == 1 else ""
