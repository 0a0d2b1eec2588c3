"""Rows with made-up samples."""

from ..job import MIB
from ..results import RowResult, Samples


def timed(tool, *seconds, peak=10 * MIB, **fields):
    return Samples(tool, seconds=list(seconds), peak_bytes=[peak] * len(seconds), **fields)


def steady(tool, seconds, **fields):
    return timed(tool, *[seconds] * 5, **fields)


def row(*samples, goals=(), name="extract/example", title="example", build="abc"):
    return RowResult(name, title, build, "a machine", "2000-01-01", list(goals), list(samples))
