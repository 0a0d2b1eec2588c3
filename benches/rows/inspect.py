"""Listing, comparing and searching for filesystems."""

import json
from functools import partial
from pathlib import Path

from ..checks import reports_only, same_listing
from ..job import Contender, Job, Row
from ..results import OURS, Goal
from ..software import describe, regular_files
from ..system import BenchError, cached, run
from ..tools import SQFSDIFF, SQUASHFS_TOOLS
from ..workspace import Workspace

WORKLOAD = ("distribution", "zstd")
TRAILER = b"\xff" * 65_536


def rows(space: Workspace) -> list[Row]:
    return [
        Row("inspect/list", partial(_list, space)),
        Row("inspect/diff", partial(_diff, space)),
        Row("inspect/scan", partial(_scan, space)),
    ]


def _list(space: Workspace) -> Job:
    image = space.software.image(*WORKLOAD)
    check = same_listing(space, image)
    contenders = [
        Contender(OURS, [space.ours("unsquashfs"), "-lln", image], check),
        Contender(SQUASHFS_TOOLS, [space.theirs("unsquashfs"), "-lln", image], check),
    ]
    return Job(f"list {describe(*WORKLOAD)}", contenders)


def _diff(space: Workspace) -> Job:
    image, edited = space.software.image(*WORKLOAD), space.scratch["tmpfs"] / "diff" / "edited.sqfs"
    change = space.software.change(WORKLOAD[0], 1)
    path = change.paths[0]

    def edit(target: Path) -> None:
        run(space.ours("replace"), image, change.tree / path, f"/{path}", target)

    check = reports_only(space, path)
    contenders = [
        Contender(OURS, [space.ours("backhand"), "diff", image, edited], check, statuses=(1,)),
        Contender(SQFSDIFF, ["sqfsdiff", "-a", image, "-b", edited], check, statuses=(1,)),
    ]
    title = f"diff {describe(*WORKLOAD)} and its edit"
    return Job(title, contenders, [Goal("speedup", 5)], set_up=partial(space.stage, edited, edit))


def _scan(space: Workspace) -> Job:
    image = space.software.image("router", "xz")

    def build(target: Path) -> None:
        """Text, machine code and compressed bytes with stray magics, then one filesystem."""
        program = b"".join(
            p.read_bytes() for p in regular_files(space.software.tree("application"))
        )
        compressed = space.software.image(*WORKLOAD).read_bytes()[4096:]
        filler = b"hsqs".join([b"", space.software.text(), program, compressed, b"\0"])
        target.write_bytes(filler + image.read_bytes() + TRAILER)

    dump = cached(space.cache / "images" / "dump.bin", build)
    size = dump.stat().st_size
    offset = size - len(TRAILER) - image.stat().st_size

    def check() -> None:
        try:
            offsets = [found["offset"] for found in json.loads(space.stdout.read_bytes())]
        except (ValueError, TypeError, KeyError) as error:
            raise BenchError(f"the output is not a JSON array of filesystems: {error}") from error
        if offsets != [offset]:
            raise BenchError(f"found filesystems at {offsets}, not at {offset}")

    scan = Contender(OURS, [space.ours("backhand"), "scan", "--json", dump], check)
    goal = Goal("byte-rate", 1e9, amount=size)
    return Job(f"scan a {size / 1e6:.0f} MB dump", [scan], [goal])
