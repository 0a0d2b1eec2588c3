"""All that is known about a row, for the terminal: percentiles, the peers' memory and the goals."""

from . import stats
from .goals import judge
from .results import RowResult, Samples


def lines(row: RowResult) -> list[str]:
    timings = [f"  {f'{s.tool} {s.variant}':18} {s.problem or _figures(s)}" for s in row.samples]
    verdicts = (judge(row, goal) for goal in row.goals)
    return timings + [f"  {it.word}: {it.goal} ({it.measured})" for it in verdicts]


def _figures(samples: Samples) -> str:
    low, high = (stats.duration(stats.percentile(samples.seconds, p)) for p in (5, 95))
    return (
        f"{stats.duration(stats.median(samples)):>8} (5th to 95th: {low:>7} to {high:>7})"
        f" {stats.memory(max(samples.peak_bytes)):>9} {len(samples.seconds):3} runs"
        + (f" {samples.image_bytes:>12,} bytes" if samples.image_bytes else "")
    )
