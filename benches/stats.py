"""The arithmetic of the report, and how its figures are written."""

import math
from collections.abc import Sequence

from .job import MIB
from .results import MIN_RUNS, SLOW_SECONDS, Samples


def percentile(values: Sequence[float], percent: float) -> float:
    """Interpolates linearly between the two nearest samples."""
    ordered = sorted(values)
    position = (len(ordered) - 1) * percent / 100
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


def median(samples: Samples) -> float:
    return percentile(samples.seconds, 50)


def lacks_runs(samples: Samples) -> bool:
    return 0 < len(samples.seconds) < MIN_RUNS and median(samples) < SLOW_SECONDS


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
