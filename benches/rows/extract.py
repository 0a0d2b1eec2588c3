"""Extracting real software, and what detecting the dialect adds to that."""

from functools import partial

from ..checks import same_tree
from ..job import MIB, Contender, Job, Row
from ..results import OURS, Goal
from ..software import describe
from ..tools import CRATE, SQUASHFS_TOOLS
from ..workspace import Workspace

SPEEDUPS = {
    ("router", "xz"): 1.25,
    ("application", "gzip"): 1.8,
    ("application", "zstd"): 1.2,
    ("distribution", "xz"): 1.2,
    ("distribution", "zstd"): 1.5,
    ("distribution", "lzo"): 1.5,
    ("small-files", "gzip"): 1.5,
}


def rows(space: Workspace) -> list[Row]:
    return [
        *(Row(f"extract/{t}-{c}", partial(_extract, space, t, c)) for t, c in SPEEDUPS),
        Row("extract/detection", partial(_detection, space)),
    ]


def _extract(space: Workspace, tree: str, codec: str) -> Job:
    image, out = space.software.image(tree, codec), space.output
    whole = same_tree(space, out, image, "attributes")
    content = same_tree(space, out, image, "content")
    crate = space.tools.from_crates_io(CRATE, "unsquashfs-backhand")
    contenders = [
        Contender(OURS, [space.ours("unsquashfs"), "-d", out, image], whole),
        Contender(SQUASHFS_TOOLS, [space.theirs("unsquashfs"), "-d", out, image], whole),
        Contender(CRATE, [crate, "-d", out, image], content),
    ]
    goals = [Goal("speedup", SPEEDUPS[tree, codec]), Goal("peak", 48 * MIB)]
    return Job(f"extract {describe(tree, codec)}", contenders, goals, out)


def _detection(space: Workspace) -> Job:
    image, out = space.software.image("router", "xz"), space.output
    check = same_tree(space, out, image, "attributes")
    variants = {"no flags": [], "told": ["-o", "0", "--kind", "le_v4_0"]}
    contenders = [
        Contender(OURS, [space.ours("unsquashfs"), *flags, "-d", out, image], check, variant)
        for variant, flags in variants.items()
    ]
    goal = Goal("overhead", 0.05, "no flags", against="told")
    title = f"detect offset and dialect of {describe('router', 'xz')}"
    # A difference of a few percent needs many samples.
    return Job(title, contenders, [goal], out, budget_share=2)
