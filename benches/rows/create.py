"""Making images of real software, with the same flags as squashfs-tools."""

import filecmp
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import temporary_space
from ..checks import same_image
from ..job import MIB, PIPE_INTO, Contender, Job, Row
from ..results import OURS, Goal
from ..software import codec_flags, describe
from ..system import BenchError, Word, run
from ..tools import SQUASHFS_TOOLS
from ..workspace import Workspace

PEAK = Goal("peak", 96 * MIB)
CHANGED_FILES = 20


@dataclass(frozen=True)
class Creation:
    tree: str
    codec: str
    speedup: float | None = None
    growth: float | None = 0.01  # of the image, over that of squashfs-tools
    filters: str = ""

    @property
    def name(self) -> str:
        return "-".join([self.tree, self.codec, *filter(None, self.filters.split(","))])


CREATIONS = [
    Creation("router", "gzip", 4),
    Creation("router", "zstd", 1),
    Creation("router", "lzo", 1),
    Creation("router", "xz", 1.1),
    Creation("router", "xz", 1.8, 0.003, "x86"),
    Creation("router", "xz", 3, 0.003, "x86,arm,armthumb"),
    Creation("distribution", "gzip", 4),
    Creation("small-files", "gzip", 2.5),
]
SMALLEST = [
    *(Creation("router", "xz", growth=-0.02, filters=filters) for filters in ("", "x86")),
    *(Creation("router", codec, growth=None) for codec in ("gzip", "zstd", "lzo")),
]


def rows(space: Workspace) -> list[Row]:
    return [
        *(Row(f"create/{it.name}", partial(_create, space, it)) for it in CREATIONS),
        Row("create/sqfstar", partial(_from_tar, space, "distribution", "gzip")),
        *(Row(f"create/reuse-{c}", partial(_reuse, space, c)) for c in ("zstd", "xz")),
        *(Row(f"smallest/{it.name}", partial(_create, space, it, "-smallest")) for it in SMALLEST),
    ]


def _create(space: Workspace, creation: Creation, *own_flags: str) -> Job:
    tree, codec, out = creation.tree, creation.codec, space.output
    filters = ["-Xbcj", creation.filters] if creation.filters else []
    arguments: list[Word] = [space.software.tree(tree), out, *codec_flags(tree, codec), *filters]
    check = same_image(out, space.software.image(tree, "lz4"))
    contenders = [
        Contender(OURS, [space.ours("mksquashfs"), *arguments, *own_flags], check),
        Contender(SQUASHFS_TOOLS, [space.theirs("mksquashfs"), *arguments], check),
    ]
    goals = [PEAK]
    if creation.speedup is not None:
        goals.append(Goal("speedup", creation.speedup))
    if creation.growth is not None:
        goals.append(Goal("size", creation.growth, against=SQUASHFS_TOOLS))
    return Job(" ".join(["create", describe(tree, codec), *filters]), contenders, goals, out)


def _from_tar(space: Workspace, tree: str, codec: str) -> Job:
    archive, out = space.software.archive(tree), space.output
    check = same_image(out, space.software.image(tree, "lz4"))
    arguments: list[Word] = [*codec_flags(tree, codec), out]
    ours: list[Word] = [space.ours("sqfstar"), *arguments]
    temporary = partial(temporary_space.peak_bytes, ours, archive, out)
    contenders = [
        Contender(OURS, [*PIPE_INTO, archive, *ours], check, temporary_bytes=temporary),
        Contender(
            SQUASHFS_TOOLS, [*PIPE_INTO, archive, space.theirs("sqfstar"), *arguments], check
        ),
    ]
    goals = [PEAK, Goal("temporary", 1)]
    return Job(f"sqfstar {describe(tree, codec)}, from a pipe", contenders, goals, out)


def _reuse(space: Workspace, codec: str) -> Job:
    change, out = space.software.varied_change("distribution", CHANGED_FILES), space.output
    old, cold = (space.scratch["tmpfs"] / f"reuse-{codec}" / name for name in ("old", "cold"))
    flags = ["-comp", codec, "-b", "128K", "-mkfs-time", "0"]

    def ours(tree: Path, image: Path, *more: Word) -> list[Word]:
        return [space.ours("mksquashfs"), tree, image, *flags, *more]

    def set_up() -> None:
        space.stage(cold, lambda image: run(*ours(change.tree, image)))
        # Going back from the new image spares a second cold build, which takes minutes.
        before = space.software.tree("distribution")
        space.stage(old, lambda image: run(*ours(before, image, "-reuse", cold)))

    has_the_files = same_image(out, change.image)

    def equals_cold_build() -> None:
        has_the_files()
        if not filecmp.cmp(out, cold, shallow=False):
            raise BenchError("the image differs from that of a cold build")

    theirs: list[Word] = [space.theirs("mksquashfs"), change.tree, out, *flags]
    contenders = [
        Contender(OURS, ours(change.tree, out, "-reuse", old), equals_cold_build),
        Contender(SQUASHFS_TOOLS, theirs, has_the_files),
    ]
    title = f"create distribution, {codec} -reuse"
    return Job(title, contenders, [PEAK, Goal("speedup", 15)], out, set_up)
