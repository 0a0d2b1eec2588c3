"""Judges a row's goals against its samples."""

from dataclasses import dataclass

from .job import MIB
from .results import Goal, RowResult, Samples
from .stats import duration, factor, figure, median, memory


@dataclass(frozen=True)
class Verdict:
    goal: str
    measured: str
    met: bool | None  # None if there was nothing to compare with

    @property
    def word(self) -> str:
        return {True: "met", False: "MISSED", None: "not comparable"}[self.met]


@dataclass(frozen=True)
class Speedup:
    value: float
    peer: str
    is_lower_bound: bool

    def __str__(self) -> str:
        return ("over " if self.is_lower_bound else "") + factor(self.value)


def speedup(row: RowResult, against: str = "") -> Speedup | None:
    """Over the named peer or the fastest. A peer that was stopped counts with its time-out."""
    peers = [
        peer
        for peer in row.peers()
        if against in ("", peer.tool) and (peer.seconds or peer.stopped_after)
    ]
    if not peers:
        return None
    fastest = min(peers, key=_time_or_bound)
    return Speedup(_time_or_bound(fastest) / median(row.ours()), fastest.tool, not fastest.seconds)


def judge(row: RowResult, goal: Goal) -> Verdict:
    if goal.kind == "speedup":
        wanted = f"{goal.limit:g}x as fast as {goal.against or 'the fastest peer'}"
        gain = speedup(row, goal.against)
        if gain is None:
            return Verdict(wanted, "no peer's output was right", None)
        undecided = gain.is_lower_bound and gain.value < goal.limit
        return Verdict(wanted, str(gain), None if undecided else gain.value >= goal.limit)
    ours = row.ours()
    if goal.kind in ("size", "image-growth", "overhead"):
        return _judge_excess(row, goal, ours)
    return _judge_alone(goal, ours)


def _time_or_bound(peer: Samples) -> float:
    return median(peer) if peer.seconds else peer.stopped_after


def _judge_alone(goal: Goal, ours: Samples) -> Verdict:
    seconds, peak, limit = median(ours), max(ours.peak_bytes), goal.limit
    if goal.kind == "seconds":
        return Verdict(f"under {limit:g} s", duration(seconds), seconds < limit)
    if goal.kind == "peak":
        return Verdict(f"at most {limit / MIB:g} MiB", memory(peak), peak <= limit)
    if goal.kind == "peak-per-entry":
        each = peak / goal.amount
        return Verdict(f"at most {limit:g} bytes an entry", f"{figure(each)} bytes", each <= limit)
    if goal.kind == "temporary":
        share = (ours.temporary_bytes or 0) / ours.image_bytes
        wanted = f"temporary files of at most {limit:g}x the image"
        return Verdict(wanted, factor(share), share <= limit)
    rate = goal.amount / seconds
    scale, unit = (1e9, "GB/s") if goal.kind == "byte-rate" else (1e6, "million entries/s")
    wanted = f"at least {limit / scale:g} {unit}"
    return Verdict(wanted, f"{figure(rate / scale)} {unit}", rate >= limit)


def _judge_excess(row: RowResult, goal: Goal, ours: Samples) -> Verdict:
    value: float = ours.image_bytes
    base: float = goal.amount
    at_most = f"at most {goal.limit * 100:g}%"
    wanted = f"image grows by {at_most}"
    if goal.kind == "size":
        bound = f"{at_most} larger" if goal.limit >= 0 else f"{goal.limit * -100:g}% smaller"
        wanted = f"image {bound} than with {goal.against}"
        peer = row.peer(goal.against)
        base = peer.image_bytes if peer else 0
    elif goal.kind == "overhead":
        wanted = f"adds {at_most}"
        value, base = median(ours), median(row.ours(goal.against))
    if not base:
        return Verdict(wanted, "nothing to compare with", None)
    return Verdict(wanted, f"{value / base - 1:+.2%}", value - base <= base * goal.limit)
