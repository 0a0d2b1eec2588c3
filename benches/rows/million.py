"""Images and trees of a million files."""

from functools import partial

from .. import digest
from ..checks import equal, prints, reports_only, same_but_for, same_image, same_listing, same_tree
from ..generated import MILLION, TOP, Shape
from ..job import MIB, PIPE_INTO, Check, Contender, Job, Row
from ..results import OURS, Goal
from ..system import Word, cached, run
from ..tools import SQUASHFS_TOOLS
from ..workspace import Workspace

NESTED = Shape("nested", "empty", MILLION)
FLAT = Shape("flat", "empty", MILLION)
FILLED = Shape("flat", "100mb", MILLION)
PEAK = Goal("peak", 80 * MIB)


def rows(space: Workspace) -> list[Row]:
    jobs = {
        "list": _list,
        "extract": _extract,
        "create": _create,
        "sqfstar": _from_tar,
        "sqfscat": _cat,
        "replace": _replace,
        "rm": _remove_directory,
        "du": _space_used,
    }
    return [Row(f"million/{name}", partial(job, space)) for name, job in jobs.items()]


def _both(space: Workspace, program: str, arguments: list[Word], check: Check) -> list[Contender]:
    return [
        Contender(OURS, [space.ours(program), *arguments], check),
        Contender(SQUASHFS_TOOLS, [space.theirs(program), *arguments], check),
    ]


def _list(space: Workspace) -> Job:
    image = space.generated.image(NESTED)
    contenders = _both(space, "unsquashfs", ["-lln", image], same_listing(space, image))
    goals = [Goal("speedup", 4), Goal("entry-rate", MILLION, amount=MILLION), PEAK]
    return Job("list a million, nested", contenders, goals)


def _extract(space: Workspace) -> Job:
    image, out = space.generated.image(NESTED), space.output
    check = same_tree(space, out, image, "attributes")
    contenders = _both(space, "unsquashfs", ["-d", out, image], check)
    return Job("extract a million, nested", contenders, [Goal("speedup", 1.3), PEAK], out)


def _create(space: Workspace) -> Job:
    image, out = space.generated.image(NESTED), space.output
    tree = space.scratch["tmpfs"] / "million" / "tree"
    command: list[Word] = [space.ours("mksquashfs"), tree, out, *NESTED.codec_flags]
    contenders = [Contender(OURS, command, same_image(out, image))]
    goals = [Goal("peak-per-entry", 250, amount=MILLION)]
    set_up = partial(space.stage, tree, partial(space.unpack, image))
    return Job("create a million, nested", contenders, goals, out, set_up)


def _from_tar(space: Workspace) -> Job:
    out = space.output
    check = same_image(out, space.generated.image(FLAT))
    pipe: list[Word] = [*PIPE_INTO, space.generated.archive(FLAT)]
    arguments: list[Word] = [*FLAT.codec_flags, out]
    contenders = [
        Contender(OURS, [*pipe, space.ours("sqfstar"), *arguments], check),
        Contender(SQUASHFS_TOOLS, [*pipe, space.theirs("sqfstar"), *arguments], check, timeout=20),
    ]
    title = "sqfstar a million, flat, in descending order"
    return Job(title, contenders, [Goal("seconds", 15)], out)


def _cat(space: Workspace) -> Job:
    arguments: list[Word] = [space.generated.image(FILLED), FILLED.path(MILLION // 2)]
    check = prints(space, digest.of_bytes(run(space.theirs("sqfscat"), *arguments)))
    goals = [Goal("speedup", 10), Goal("peak", 8 * MIB)]
    contenders = _both(space, "sqfscat", arguments, check)
    return Job("sqfscat one of a million, flat", contenders, goals)


def _replace(space: Workspace) -> Job:
    image, path, out = space.generated.image(FLAT), FLAT.path(MILLION // 2), space.output
    file = cached(space.cache / "changes" / "line", lambda it: it.write_text("# patched\n"))
    check = same_but_for(space, out, image, path, file.read_bytes())
    contender = Contender(OURS, [space.ours("replace"), image, file, f"/{path}", out], check)
    return Job("replace one of a million, flat", [contender], [Goal("peak", 90 * MIB)], out)


def _remove_directory(space: Workspace) -> Job:
    image, out = space.generated.image(FLAT), space.output
    listing = partial(run, space.theirs("unsquashfs"), "-l", "-d", "root", out)
    check = equal(lambda: listing().decode(), "root\n", "the listing")
    command: list[Word] = [space.ours("backhand"), "edit", image, "-o", out, "--rm", f"/{TOP}"]
    contender = Contender(OURS, command, check)
    return Job("edit --rm a million, flat", [contender], [Goal("seconds", 2)], out)


def _space_used(space: Workspace) -> Job:
    command: list[Word] = [space.ours("backhand"), "du", space.generated.image(FLAT)]
    contender = Contender(OURS, command, reports_only(space, TOP, lines=100))
    return Job("du of a million, flat", [contender], [Goal("seconds", 2)])
