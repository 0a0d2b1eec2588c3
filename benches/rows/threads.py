"""Our tools on 1, 2 and 8 threads."""

from functools import partial

from ..checks import same_image, same_tree
from ..job import Check, Contender, Job, Row
from ..results import OURS
from ..software import codec_flags, describe
from ..system import Word
from ..workspace import Workspace

THREADS = (1, 2, 8)


def rows(space: Workspace) -> list[Row]:
    jobs = [
        ("extract", _extract, "application", "gzip"),
        ("extract", _extract, "distribution", "zstd"),
        ("extract", _extract, "small-files", "gzip"),
        ("create", _create, "router", "gzip"),
        ("create", _create, "distribution", "lz4"),
    ]
    return [Row(f"threads/{verb}-{t}-{c}", partial(job, space, t, c)) for verb, job, t, c in jobs]


def _series(before: list[Word], after: list[Word], check: Check) -> list[Contender]:
    return [
        Contender(OURS, [*before, "-processors", str(n), *after], check, f"-processors {n}", n)
        for n in THREADS
    ]


def _extract(space: Workspace, tree: str, codec: str) -> Job:
    image, out = space.software.image(tree, codec), space.output
    check = same_tree(space, out, image, "attributes")
    contenders = _series([space.ours("unsquashfs")], ["-d", out, image], check)
    return Job(f"extract {describe(tree, codec)}", contenders, output=out)


def _create(space: Workspace, tree: str, codec: str) -> Job:
    source, out = space.software.tree(tree), space.output
    check = same_image(out, space.software.image(tree, "lz4"))
    command: list[Word] = [space.ours("mksquashfs"), source, out, *codec_flags(tree, codec)]
    return Job(f"create {describe(tree, codec)}", _series(command, [], check), output=out)
