"""The SVG chart: how many times as fast as the fastest peer we are, on a logarithmic scale."""

import math
from collections.abc import Sequence
from html import escape

from .goals import Speedup, speedup
from .results import RowResult
from .tables import printable

WIDTH, LABEL_END, PLOT_START, PLOT_END = 900, 380, 392, 720
TOP, PITCH, BAR = 72, 22, 14
LABEL_CHARACTERS = 56
INK, MUTED, GRID, FASTER, SLOWER = "#1f2328", "#59636e", "#d8dee4", "#2a78d6", "#d9622b"


def render(rows: Sequence[RowResult]) -> str:
    bars = [bar for row in rows if (bar := _bar(row))]
    values = [gain.value for _, gain in bars]
    lowest = math.floor(math.log2(min([1, *values])))
    highest = math.ceil(math.log2(max([2, *values])))
    bottom = TOP + PITCH * len(bars)

    def x(value: float) -> float:
        share = (math.log2(value) - lowest) / (highest - lowest)
        return round(PLOT_START + share * (PLOT_END - PLOT_START), 1)

    title = "Speed of backhand as a multiple of the fastest peer"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 12}"'
        f' viewBox="0 0 {WIDTH} {bottom + 12}" font-family="sans-serif" font-size="12" role="img">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="16" y="24" font-size="15" font-weight="bold" fill="{INK}">{title}</text>',
        _text(16, 42, "Ratio of median times, logarithmic scale. Right of 1x is faster.", MUTED),
    ]
    stride = math.ceil((highest - lowest) / 8)
    for power in (p for p in range(lowest, highest + 1) if p % stride == 0):
        at, colour = x(2**power), GRID if power else INK
        parts.append(f'<path d="M{at} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(_text(at, TOP - 9, f"{2**power:g}x", MUTED, "middle"))
    for position, (label, gain) in enumerate(bars):
        top = TOP + PITCH * position + (PITCH - BAR) // 2
        left, right = sorted((x(1), x(gain.value)))
        parts += [
            _text(LABEL_END, top + 11, _shortened(label), INK, "end"),
            f'<rect x="{left}" y="{top}" width="{right - left:.1f}" height="{BAR}"'
            f' fill="{FASTER if gain.value >= 1 else SLOWER}"/>',
            _text(right + 6, top + 11, f"{gain} {gain.peer}", INK),
        ]
    return "\n".join([*parts, "</svg>\n"])


def _bar(row: RowResult) -> tuple[str, Speedup] | None:
    """Against the fastest peer, or the one that the row's only speed-up goal names."""
    goals = [goal for goal in row.goals if goal.kind == "speedup"]
    gain = speedup(row, goals[0].against if len(goals) == 1 else "")
    return (row.title, gain) if gain else None


def _shortened(label: str) -> str:
    label = printable(label)
    return label if len(label) <= LABEL_CHARACTERS else label[: LABEL_CHARACTERS - 1] + "…"


def _text(x: float, y: float, text: str, colour: str, anchor: str = "start") -> str:
    return f'<text x="{x:g}" y="{y}" fill="{colour}" text-anchor="{anchor}">{escape(text)}</text>'
