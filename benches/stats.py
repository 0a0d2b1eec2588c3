"""The arithmetic of the report, and how its figures are written."""

import math
from collections.abc import Sequence
from itertools import pairwise

from .job import MIB
from .results import Samples


def percentile(values: Sequence[float], percent: float) -> float:
    """Interpolates linearly between the two nearest samples."""
    ordered = sorted(values)
    position = (len(ordered) - 1) * percent / 100
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


def median(samples: Samples) -> float:
    return percentile(samples.seconds, 50)


def growth(series: Sequence[Samples]) -> list[float]:
    """For each step of a series, the factor in time for ten times the count."""
    return [
        (median(large) / median(small)) ** (1 / math.log10(large.count / small.count))
        for small, large in pairwise(series)
    ]


def serial_share(on_one: float, on_two: float) -> float:
    """Amdahl's law solved for the serial part, from the times on one core and on two."""
    return min(1.0, max(0.0, 2 * on_two / on_one - 1))


def amdahl_speedup(share: float, cores: int) -> float:
    return 1 / (share + (1 - share) / cores)


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    rounded = float(f"{value:.3g}")
    decimals = max(0, 2 - math.floor(math.log10(abs(rounded)))) if rounded else 0
    return f"{rounded:,.{decimals}f}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 0.9995 else f"{figure(seconds * 1000)} ms"


def memory(size: float) -> str:
    return f"{figure(size / MIB)} MiB"


def factor(value: float) -> str:
    return f"{figure(value)}x"
