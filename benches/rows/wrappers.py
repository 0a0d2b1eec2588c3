"""Replacing one file of a filesystem that lies in a firmware file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import wrapped
from ..checks import same_image
from ..job import MIB, Check, Contender, Job, Row
from ..results import OURS, Goal
from ..software import codec_flags
from ..system import Word, cached, remove
from ..tools import SQUASHFS_TOOLS
from ..workspace import Workspace

WORKLOAD = ("router", "xz")
ARGUMENTS = (
    'set -e; bin=$1 image=$2 file=$3 path=$4 out=$5 work=$6; shift 6; mkdir "$work"; cd "$work"'
)
REPACK = 'cp "$file" "tree/$path"; "$bin/mksquashfs" tree root "$@"'
REPACK_DISK = (
    f'{ARGUMENTS}; gunzip < "$image" > disk; "$bin/unsquashfs" -o {wrapped.ROOT_START} -d tree disk;'
    f" {REPACK}; dd if=root of=disk bs=1M seek={wrapped.ROOT_START // MIB} conv=notrunc;"
    ' gzip < disk > "$out"'
)


@dataclass(frozen=True)
class Wrapping:
    title: str
    make: Callable[[Path, Path], None]
    root_of: Callable[[Path], bytes]
    repack: str = ""  # the peers' script; without one, the comparison is with our bare edit
    speedup: float = 0


WRAPPINGS = {
    "sysupgrade": Wrapping("a sysupgrade tar", wrapped.make_sysupgrade, wrapped.root_of_sysupgrade),
    "ubi": Wrapping("UBI", wrapped.make_ubi, wrapped.root_of_ubi),
    "disk": Wrapping(
        "a gzipped disk of 300 MiB",
        wrapped.make_disk,
        wrapped.root_of_disk,
        repack=REPACK_DISK,
        speedup=5,
    ),
}


def rows(space: Workspace) -> list[Row]:
    return [Row(f"edit/replace-in-{name}", partial(_replace, space, name)) for name in WRAPPINGS]


def _holds(space: Workspace, wrapping: Wrapping, reference: Path) -> Check:
    root = space.output.with_name("root")

    def check() -> None:
        root.write_bytes(wrapping.root_of(space.output))
        same_image(root, reference, times=False)()
        remove(root)

    return check


def _replace(space: Workspace, name: str) -> Job:
    wrapping, out = WRAPPINGS[name], space.output
    image = space.software.image(*WORKLOAD)
    firmware = cached(space.cache / "wrapped" / name, partial(wrapping.make, image))
    change = space.software.change(WORKLOAD[0], 1)
    path = change.paths[0]
    check = _holds(space, wrapping, change.image)
    arguments: list[Word] = [change.tree / path, f"/{path}", out]
    ours: list[Word] = [space.ours("replace"), firmware, *arguments]
    title = f"replace a file in router, in {wrapping.title}"
    if not wrapping.repack:
        bare: list[Word] = [space.ours("replace"), image, *arguments]
        contenders = [
            Contender(OURS, ours, check),
            Contender(OURS, bare, same_image(out, change.image, times=False), "bare"),
        ]
        goals = [Goal("overhead", 0.5, against="bare"), Goal("peak", 64 * MIB)]
        return Job(title, contenders, goals, out)
    work = out.with_name("work")
    repack: list[Word] = ["sh", "-c", wrapping.repack, "sh", space.tools.squashfs_tools, firmware]
    repack += [*arguments, work, *codec_flags(*WORKLOAD)]
    tidy = partial(remove, work)
    contenders = [
        Contender(OURS, ours, check, prepare=tidy),
        Contender(SQUASHFS_TOOLS, repack, check, prepare=tidy),
    ]
    goals = [Goal("speedup", wrapping.speedup), Goal("peak", 64 * MIB)]
    return Job(title, contenders, goals, out)
