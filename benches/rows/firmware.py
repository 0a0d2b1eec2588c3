"""Extracting the images that the user names."""

import json
import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .. import digest
from ..checks import equal
from ..job import Contender, Job, Row
from ..results import OURS, Goal
from ..system import BenchError, Word, remove, run
from ..tools import CRATE, SEVEN_ZIP, SQUASHFS_TOOLS
from ..workspace import Workspace

LZMA_GOALS = (Goal("speedup", 1.2, against=CRATE), Goal("speedup", 2, against=SEVEN_ZIP))


def rows(space: Workspace, images: Sequence[Path]) -> list[Row]:
    return [Row(f"firmware/{image.name}", partial(_extract, space, image)) for image in images]


def _extract(space: Workspace, source: Path) -> Job:
    """Unlike other jobs, this one needs our tools to be made: they find the filesystem."""
    found = json.loads(run(space.ours("backhand"), "scan", "--json", source))
    if not found:
        raise BenchError(f"{source} holds no SquashFS")
    out, staged = space.output, space.scratch["tmpfs"] / "firmware"
    # A copy keeps the user's directory out of the samples. The peers are spared the search.
    image, bare = staged / source.name, staged / f"{source.name}.bare"
    space.stage(image, partial(shutil.copyfile, source))
    space.stage(bare, partial(_copy_from, source, found[0]["offset"]))
    commands: dict[str, list[Word]] = {
        OURS: [space.ours("unsquashfs"), "-d", out, image],
        SQUASHFS_TOOLS: [space.theirs("unsquashfs"), "-d", out, bare],
        SEVEN_ZIP: ["7zz", "x", f"-o{out}", bare],
        CRATE: [space.tools.from_crates_io("unsquashfs-backhand"), "-d", out, bare],
    }
    # Status 2 is for links that 7zz will not make, and for devices without root.
    statuses = {tool: (0, 2) if tool == SEVEN_ZIP or os.geteuid() else (0,) for tool in commands}
    ours = _files_from(commands[OURS], out, statuses[OURS])

    def agrees(tool: str) -> bool:
        try:
            return _files_from(commands[tool], out, statuses[tool]) == ours
        except BenchError:
            return False

    if not any(agrees(tool) for tool in commands if tool != OURS):
        raise BenchError(f"no peer extracts from {source.name} the files that we do")
    check = equal(lambda: digest.of_tree(out, "files"), ours, "the tree")
    contenders = [Contender(t, commands[t], check, statuses=statuses[t]) for t in commands]
    is_lzma = any("lzma" in str(value).lower() for value in found[0].values())
    return Job(f"extract {source.name}", contenders, LZMA_GOALS if is_lzma else (), out)


def _copy_from(source: Path, offset: int, target: Path) -> None:
    with source.open("rb") as reader, target.open("wb") as writer:
        reader.seek(offset)
        shutil.copyfileobj(reader, writer)


def _files_from(command: Sequence[Word], out: Path, statuses: tuple[int, ...]) -> str:
    remove(out)
    run("timeout", "60", *command, statuses=statuses)
    return digest.of_tree(out, "files")
