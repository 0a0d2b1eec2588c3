"""Making images of real software, with the same flags as squashfs-tools."""

from functools import partial

from ..checks import same_image
from ..job import MIB, Contender, Job, Row
from ..results import OURS, Goal
from ..software import codec_flags, describe
from ..tools import SQUASHFS_TOOLS
from ..workspace import Workspace

# The lzo row is there for its size.
SPEEDUPS = {
    ("router", "gzip"): 4,
    ("distribution", "gzip"): 4,
    ("small-files", "gzip"): 2.5,
    ("distribution", "lz4"): 1.4,
    ("router", "xz"): 1.1,
    ("router", "zstd"): 1,
    ("router", "lzo"): None,
}


def rows(space: Workspace) -> list[Row]:
    return [Row(f"create/{t}-{c}", partial(_create, space, t, c)) for t, c in SPEEDUPS]


def _create(space: Workspace, tree: str, codec: str) -> Job:
    source, out = space.software.tree(tree), space.output
    check = same_image(out, space.software.image(tree, "lz4"))
    programs = {OURS: space.ours("mksquashfs"), SQUASHFS_TOOLS: space.theirs("mksquashfs")}
    contenders = [
        Contender(tool, [program, source, out, *codec_flags(tree, codec)], check)
        for tool, program in programs.items()
    ]
    speedup = SPEEDUPS[tree, codec]
    goals = [
        *([Goal("speedup", speedup)] if speedup else []),
        Goal("peak", 96 * MIB),
        Goal("size", 0.06 if codec == "lzo" else 0.01, against=SQUASHFS_TOOLS),
    ]
    return Job(f"create {describe(tree, codec)}", contenders, goals, out)
