"""The Markdown tables of the report."""

import re
from collections.abc import Iterable, Sequence

from . import stats
from .goals import judge, speedup
from .results import OURS, RowResult, Samples

ESTIMATED_CORES = 16


def escape(text: str) -> str:
    """Keeps a name that a user chose from being read as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def timings(rows: Sequence[RowResult], only_count: int | None = None) -> str:
    """A line for each command, or for those of a series that have the given count."""
    with_image = any(samples.image_bytes for row in rows for samples in row.samples)
    header = ["Job", "Tool", "Median", "5th to 95th", "Runs", "Peak memory", "Our speed-up"]
    lines = []
    for row in rows:
        shown = [s for s in row.samples if only_count in (None, s.count)]
        for position, samples in enumerate(shown):
            tool = samples.tool
            if samples.variant and only_count is None:
                tool += f", {samples.variant}"
            line = ["" if position else escape(row.title), tool, *_cells(row, samples)]
            size = f"{samples.image_bytes:,}" if samples.image_bytes else ""
            lines.append([*line, size] if with_image else line)
    return table([*header, "Image bytes"] if with_image else header, lines)


def goals(rows: Sequence[RowResult]) -> str:
    """All but the scaling goals, which `scaling` shows."""
    lines = []
    for row in rows:
        verdicts = [judge(row, goal) for goal in row.goals if goal.kind != "scaling"]
        for position, verdict in enumerate(verdicts):
            title = "" if position else escape(row.title)
            lines.append([title, verdict.goal, verdict.measured, verdict.word])
    return table(["Job", "Goal", "Measured", "Result"], lines) if lines else ""


def scaling(rows: Sequence[RowResult]) -> str:
    counts = sorted({samples.count for row in rows for samples in row.series()})
    lines = []
    for row in sorted(rows, key=lambda row: row.name.split("/")[1]):
        series = row.series()
        cells = {s.count: f"{stats.duration(stats.median(s))} ({_spread(s)})" for s in series}
        steps = ", ".join(stats.factor(step) for step in stats.growth(series))
        peak = stats.memory(max(series[-1].peak_bytes))
        words = [judge(row, goal).word for goal in row.goals if goal.kind == "scaling"]
        times = [cells.get(count, "not run") for count in counts]
        lines.append([escape(row.title), *times, peak, steps, ", ".join(words)])
    sizes = [f"{count:,} files" for count in counts]
    return table(["Job", *sizes, "Peak of the largest", "Growth", "Result"], lines)


def serial_shares(rows: Sequence[RowResult]) -> str:
    lines = []
    for row in rows:
        medians = {samples.count: stats.median(samples) for samples in row.series()}
        cells = ["needs 2 cores", ""]
        if row.cores >= 2:
            share = stats.serial_share(medians[1], medians[2])
            cells = [f"{share:.0%}", stats.factor(stats.amdahl_speedup(share, ESTIMATED_CORES))]
        lines.append([escape(row.title), stats.factor(medians[1] / medians[2]), *cells])
    estimate = f"Speed-up on {ESTIMATED_CORES} cores (an estimate)"
    return table(["Job", "Speed-up on 2 threads", "Serial share", estimate], lines)


def _spread(samples: Samples) -> str:
    low, high = (stats.duration(stats.percentile(samples.seconds, p)) for p in (5, 95))
    unit = high.split()[1]
    return f"{low.removesuffix(' ' + unit)} to {high}"


def _cells(row: RowResult, samples: Samples) -> list[str]:
    gain = None if samples.tool == OURS else speedup(row, samples.variant, samples.tool)
    ratio = "" if gain is None else f"{gain}" + ("" if gain.value >= 1 else " (slower)")
    if samples.problem:
        return [samples.problem, "", "", "", ratio]
    runs = len(samples.seconds)
    return [
        stats.duration(stats.median(samples)),
        _spread(samples) if runs > 1 else "",
        f"{runs}" if samples.warmed_up else f"{runs} †",
        stats.memory(max(samples.peak_bytes)) if any(samples.peak_bytes) else "",
        ratio,
    ]
