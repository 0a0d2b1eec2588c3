"""The scale matrix. A row holds all sizes of one job, so its growth comes from one run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

from .. import digest
from ..checks import equal, prints, reports_only
from ..generated import CONTENTS, COUNTS, LAYOUTS, MILLION, TOP, Shape
from ..job import MIB, Contender, Job, Row
from ..results import OURS, Goal
from ..system import Word, run
from ..tools import SQUASHFS_TOOLS
from ..workspace import Workspace
from .scale_jobs import Point

JOBS: dict[str, Callable[[Point], Contender]] = {
    "list": Point.listing,
    "extract": Point.extract,
    "create": Point.create,
    "overwrite": Point.overwrite,
    "sqfstar": Point.sqfstar,
    "edit": Point.edit,
    "diff": Point.diff,
}
BUDGET_SHARE = 0.2


def rows(space: Workspace, every_million: bool) -> list[Row]:
    """Ordered by tree, so that neighbours share the staged inputs."""
    matrix = [
        Row(
            f"scale/{job}/{layout}-{content}-{storage}",
            partial(_series, space, job, layout, content, storage, every_million),
        )
        for storage, content, layout, job in product(space.scratch, CONTENTS, LAYOUTS, JOBS)
    ]
    return [
        Row("million/sqfscat", partial(_cat, space)),
        Row("million/rm", partial(_remove_directory, space)),
        Row("million/du", partial(_space_used, space)),
        *matrix,
    ]


def _series(
    space: Workspace, job: str, layout: str, content: str, storage: str, every_million: bool
) -> Job:
    headline = (content, storage) == ("empty", "tmpfs")
    counts = [n for n in COUNTS if n < MILLION or headline or every_million]
    points = [Point(space, Shape(layout, content, n), storage) for n in counts]
    contenders = [JOBS[job](point) for point in points]
    goals = [Goal("scaling", 12)]
    if job == "extract" and layout == "nested":
        contenders += [point.copy_with_cpz() for point in points[-2:]]
    if headline:
        peers, more_goals = _at_a_million(job, points[-1])
        contenders += peers
        goals += [replace(goal, variant=points[-1].variant) for goal in more_goals]
    title = f"{job}, {layout}, {'100 MB' if CONTENTS[content] else 'empty'}, {storage}"
    return Job(title, contenders, goals, points[0].output, budget_share=BUDGET_SHARE)


def _at_a_million(job: str, point: Point) -> tuple[list[Contender], list[Goal]]:
    flat = point.shape.layout == "flat"
    peak = Goal("peak", 80 * MIB)
    if job == "list":
        rate = Goal("entry-rate", MILLION, amount=MILLION)
        return [point.listing(SQUASHFS_TOOLS)], [Goal("speedup", 4), rate, peak]
    if job == "extract":
        speedup = Goal("speedup", 1 if flat else 1.3, against=SQUASHFS_TOOLS)
        return [point.extract(SQUASHFS_TOOLS)], [speedup, peak]
    if job == "sqfstar" and flat:
        return [replace(point.sqfstar(SQUASHFS_TOOLS), timeout=20)], [Goal("seconds", 15)]
    if job == "create":
        return [], [Goal("peak-per-entry", 250, amount=MILLION)]
    return [], []


def _flat_million(space: Workspace, content: str = "empty") -> Point:
    return Point(space, Shape("flat", content, MILLION), "tmpfs")


def _cat(space: Workspace) -> Job:
    point = _flat_million(space, "100mb")
    arguments: list[Word] = [point.reference, point.sample_path]
    check = prints(space, digest.of_bytes(run(space.theirs("sqfscat"), *arguments)))
    contenders = [
        Contender(tool, [point.program(tool, "sqfscat"), *arguments], check)
        for tool in (OURS, SQUASHFS_TOOLS)
    ]
    goals = [Goal("speedup", 10), Goal("peak", 8 * MIB)]
    return Job("sqfscat of one file among a million, flat", contenders, goals, budget_share=0.5)


def _remove_directory(space: Workspace) -> Job:
    image, out = _flat_million(space).reference, space.output
    listing = partial(run, space.theirs("unsquashfs"), "-l", "-d", "root", out)
    check = equal(lambda: listing().decode(), "root\n", "the listing")
    command: list[Word] = [
        space.ours("backhand"),
        "edit",
        image,
        "--output",
        out,
        "--rm",
        f"/{TOP}",
    ]
    title = "edit --rm of a directory of a million files"
    contender = Contender(OURS, command, check)
    return Job(title, [contender], [Goal("seconds", 2)], out, budget_share=BUDGET_SHARE)


def _space_used(space: Workspace) -> Job:
    command: list[Word] = [space.ours("backhand"), "du", _flat_million(space).reference]
    contender = Contender(OURS, command, reports_only(space, TOP, lines=100))
    title = "du of a directory of a million files"
    return Job(title, [contender], [Goal("seconds", 2)], budget_share=BUDGET_SHARE)
