"""BENCHMARKS.md and its chart, as a function of the stored samples alone."""

from collections.abc import Sequence
from pathlib import Path

from . import chart, results, stats, tables
from .results import MIN_RUNS, OURS, SLOW_SECONDS, RowResult
from .sections import LEGEND, METHOD, SECTIONS
from .system import BenchError, write_whole

RESULTS = Path("benches/results")
CHART = RESULTS / "chart.svg"
MARKDOWN = Path("BENCHMARKS.md")


def write(root: Path) -> None:
    for path, text in _files(_load(root)).items():
        write_whole(root / path, text)


def check(root: Path) -> None:
    rows = _load(root)
    stale = [
        str(path)
        for path, text in _files(rows).items()
        if not (root / path).is_file() or (root / path).read_bytes() != text.encode()
    ]
    hasty = [row.name for row in rows if any(map(stats.lacks_runs, row.samples))]
    builds = sorted({row.build for row in rows})
    faults = []
    if stale:
        faults.append(f"not what the samples give: {', '.join(stale)}; run `benches/run --report`")
    if hasty:
        faults.append(f"under {SLOW_SECONDS} s with fewer than {MIN_RUNS} runs: {' '.join(hasty)}")
    if len(builds) > 1 or not builds[0]:
        named = ", ".join(build or "an unknown one" for build in builds)
        faults.append(f"the rows are not from one known build: {named}; run `benches/run --resume`")
    if faults:
        raise BenchError("\n".join(faults))


def _load(root: Path) -> list[RowResult]:
    rows = results.load(root / RESULTS)
    if not rows:
        raise BenchError(f"there are no samples in {RESULTS}; run `benches/run`")
    unknown = {row.section for row in rows} - SECTIONS.keys()
    if unknown:
        raise BenchError(f"{RESULTS} has rows of no known section: {', '.join(sorted(unknown))}")
    return sorted(rows, key=lambda row: list(SECTIONS).index(row.section))


def _files(rows: Sequence[RowResult]) -> dict[Path, str]:
    charted = [row for row in rows if SECTIONS[row.section].is_in_chart]
    return {MARKDOWN: _markdown(rows), CHART: chart.render(charted)}


def _markdown(rows: Sequence[RowResult]) -> str:
    picture = f"![Speed of backhand as a multiple of the fastest peer]({CHART})"
    blocks = ["# Benchmarks", picture, LEGEND]
    for name, section in SECTIONS.items():
        if own := [row for row in rows if row.section == name]:
            table = tables.jobs(own, section.shows_size)
            blocks += [f"## {section.heading}", section.introduction, table]
    blocks += ["## Method", f"{METHOD}\n{_setup(rows)}"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _setup(rows: Sequence[RowResult]) -> str:
    # The last date of each machine and build, so that a run past midnight is listed once.
    dates = {(row.machine, row.build): row.date for row in sorted(rows, key=lambda row: row.date)}
    runs = [
        f"{OURS}{f' at {build}' if build else ''} on {date}: {machine}."
        for (machine, build), date in dates.items()
    ]
    versions = sorted({f"{peer.tool} {peer.version}" for row in rows for peer in row.peers()})
    return "\n".join(f"- {tables.escape(it)}" for it in [*runs, f"Peers: {', '.join(versions)}."])
