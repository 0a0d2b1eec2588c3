"""Extracting real software."""

from functools import partial

from ..checks import same_tree
from ..job import MIB, Contender, Job, Row
from ..results import OURS, Goal
from ..software import describe
from ..system import run
from ..tools import CRATE, SQUASHFS_TOOLS
from ..workspace import Workspace

SPEEDUPS = {
    ("router", "xz"): 1.15,
    ("application", "gzip"): 1.8,
    ("distribution", "xz"): 1.2,
    ("distribution", "zstd"): 1.5,
}


def rows(space: Workspace) -> list[Row]:
    return [
        *(Row(f"extract/{t}-{c}", partial(_extract, space, t, c)) for t, c in SPEEDUPS),
        Row("extract/small-files-disk", partial(_to_disk, space, "small-files", "gzip")),
    ]


def _extract(space: Workspace, tree: str, codec: str) -> Job:
    image, out = space.software.image(tree, codec), space.output
    whole = same_tree(space, out, image, "attributes")
    content = same_tree(space, out, image, "content")
    crate = space.tools.from_crates_io("unsquashfs-backhand")
    contenders = [
        Contender(OURS, [space.ours("unsquashfs"), "-d", out, image], whole),
        Contender(SQUASHFS_TOOLS, [space.theirs("unsquashfs"), "-d", out, image], whole),
        Contender(CRATE, [crate, "-d", out, image], content),
    ]
    goals = [Goal("speedup", SPEEDUPS[tree, codec]), Goal("peak", 48 * MIB)]
    return Job(f"extract {describe(tree, codec)}", contenders, goals, out)


def _to_disk(space: Workspace, tree: str, codec: str) -> Job:
    image, out = space.software.image(tree, codec), space.scratch["disk"] / "out"
    check = same_tree(space, out, image, "attributes")
    # Or a run would wait for the writes of the one before.
    settle = partial(run, "sync", "--file-system", out.parent)
    programs = {OURS: space.ours("unsquashfs"), SQUASHFS_TOOLS: space.theirs("unsquashfs")}
    contenders = [
        Contender(tool, [program, "-d", out, image], check, prepare=settle)
        for tool, program in programs.items()
    ]
    goals = [Goal("speedup", 1.5), Goal("peak", 48 * MIB)]
    return Job(f"extract {describe(tree, codec)}, to disk", contenders, goals, out)
