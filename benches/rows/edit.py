"""Changing a few files of an image, against the published crate and against starting over."""

from functools import partial
from pathlib import Path

from ..checks import same_image
from ..job import MIB, Contender, Job, Row
from ..results import OURS, Goal
from ..software import codec_flags, describe
from ..system import BenchError, Word, remove, run
from ..tools import CRATE, SQUASHFS_TOOLS
from ..workspace import Workspace

REPACK = (
    'bin=$1 image=$2 file=$3 path=$4 tree=$5 out=$6; shift 6; "$bin/unsquashfs" -d "$tree" "$image"'
    ' && cp "$file" "$tree/$path" && "$bin/mksquashfs" "$tree" "$out" "$@"'
)
EXCESS = 0.005
SPEEDUPS = {
    ("router", "xz"): [Goal("speedup", 12)],
    ("distribution", "zstd"): [
        Goal("speedup", 4, against=CRATE),
        Goal("speedup", 80, against=SQUASHFS_TOOLS),
    ],
}


def rows(space: Workspace) -> list[Row]:
    return [
        *(Row(f"edit/replace-{t}-{c}", partial(_replace, space, t, c)) for t, c in SPEEDUPS),
        Row("edit/sync-distribution-zstd", partial(_sync, space, "distribution", "zstd", 20)),
        Row("edit/fit-router-xz", partial(_fit, space, "router", "xz")),
    ]


def _cost_goals(image: Path) -> list[Goal]:
    return [Goal("peak", 64 * MIB), Goal("image-growth", 0.005, amount=image.stat().st_size)]


def _replace(space: Workspace, tree: str, codec: str) -> Job:
    image, out = space.software.image(tree, codec), space.output
    change = space.software.change(tree, 1)
    path = change.paths[0]
    check = same_image(out, change.image, times=False)
    unpacked = out.with_name("unpacked")
    arguments: list[Word] = [image, change.tree / path, f"/{path}", out]
    repack: list[Word] = ["sh", "-c", REPACK, "sh", space.tools.squashfs_tools, *arguments[:3]]
    repack += [unpacked, out, *codec_flags(tree, codec)]
    crate = space.tools.from_crates_io("replace-backhand")
    tidy = partial(remove, unpacked)
    contenders = [
        Contender(OURS, [space.ours("replace"), *arguments], check, prepare=tidy),
        Contender(CRATE, [crate, *arguments], check, prepare=tidy),
        Contender(SQUASHFS_TOOLS, repack, check, prepare=tidy),
    ]
    goals = [*SPEEDUPS[tree, codec], *_cost_goals(image)]
    return Job(f"replace a file in {describe(tree, codec)}", contenders, goals, out)


def _sync(space: Workspace, tree: str, codec: str, files: int) -> Job:
    image, out = space.software.image(tree, codec), space.output
    change = space.software.change(tree, files)
    check = same_image(out, change.image, times=False)
    sync: list[Word] = [space.ours("backhand"), "edit", image, "--output", out]
    rebuild: list[Word] = [space.theirs("mksquashfs"), change.tree, out, *codec_flags(tree, codec)]
    contenders = [
        Contender(OURS, [*sync, "--sync", change.tree, "/"], check),
        Contender(SQUASHFS_TOOLS, rebuild, check),
    ]
    goals = [Goal("speedup", 10), *_cost_goals(image)]
    return Job(f"sync {files} changed files into {describe(tree, codec)}", contenders, goals, out)


def _fit(space: Workspace, tree: str, codec: str) -> Job:
    """The image fills its room, and gets a file that does not compress."""
    image, out = space.software.image(tree, codec), space.output
    room = image.stat().st_size
    change = space.software.addition(tree, round(room * EXCESS))
    path = change.paths[0]
    put: list[Word] = [space.ours("backhand"), "edit", image, "-o", out]
    put += ["--put", change.tree / path, f"/{path}", "--owner", "host"]

    def check() -> None:
        same_image(out, change.image, times=False)()
        if out.stat().st_size > room:
            raise BenchError("the image is larger than its room")

    def make_sure_of_excess() -> None:
        run(*put)
        if out.stat().st_size <= room:
            raise BenchError("the edit fits without --fit")

    contender = Contender(OURS, [*put, "--max-size", str(room), "--fit"], check)
    title = f"--fit an excess of {EXCESS:.1%} into {describe(tree, codec)}"
    return Job(title, [contender], [Goal("peak", 96 * MIB)], out, make_sure_of_excess)
