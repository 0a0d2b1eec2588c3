"""Rows with made-up samples."""

from ..job import MIB
from ..results import OURS, RowResult, Samples


def timed(tool, *seconds, peak=10 * MIB, **fields):
    return Samples(tool, seconds=list(seconds), peak_bytes=[peak] * len(seconds), **fields)


def row(*samples, goals=(), name="extract/example", title="example"):
    return RowResult(name, title, "a machine", 2, "2000-01-01", list(goals), list(samples))


def series(medians):
    return [timed(OURS, s, variant=str(count), count=count) for count, s in medians.items()]
