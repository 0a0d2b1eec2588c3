"""Flattening the layers of a container image, against unpacking them for squashfs-tools."""

from functools import partial
from pathlib import Path

from ..checks import same_image
from ..job import MIB, Contender, Job, Row
from ..layered import layered
from ..results import OURS, Goal
from ..system import Word, cached, remove, run
from ..workspace import Workspace

PACK = '"$mksquashfs" "$tree" "$out" -comp "$codec" -all-root'
SETTINGS = "mksquashfs=$1 tree=$2 out=$3 codec=$4; shift 4"
UNPACKERS = {
    "umoci": 'umoci raw unpack --rootless --image "$1" "$tree"',
    # Right only for layers like these, in which nothing that was removed comes back.
    "tar": 'mkdir "$tree"; for layer; do tar -xzpf "$layer" --no-same-owner -C "$tree"; done;'
    r""" find "$tree" -name '.wh.*' -printf '%p\0%p\0' | sed -z '2~2s|/\.wh\.|/|'"""
    ' > "$tree.list"; xargs -0 -a "$tree.list" rm -rf',
}


def rows(space: Workspace) -> list[Row]:
    return [Row("layers/distribution-gzip", partial(_flatten, space, "gzip"))]


def _empty_image(space: Workspace, codec: str) -> Path:
    def build(target: Path) -> None:
        nothing = cached(space.cache / "trees" / "empty", Path.mkdir)
        run(space.theirs("mksquashfs"), nothing, target, "-comp", codec, "-all-root", "-quiet")

    return cached(space.cache / "images" / f"empty-{codec}.sqfs", build)


def _flatten(space: Workspace, codec: str) -> Job:
    image, out = layered(space.software), space.output
    tree = out.with_name("unpacked")
    check = same_image(out, image.reference, times=False)
    tidy = partial(remove, tree)
    ours: list[Word] = [space.ours("backhand"), "edit", _empty_image(space, codec), "-o", out]
    for layer in image.layers:
        ours += ["--layer", layer]
    contenders = [Contender(OURS, ours, check, prepare=tidy)]
    inputs: dict[str, list[Word]] = {"umoci": [image.oci_image], "tar": [*image.layers]}
    for tool, unpack in UNPACKERS.items():
        command: list[Word] = ["sh", "-ec", f"{SETTINGS}; {unpack}; {PACK}", "sh"]
        command += [space.theirs("mksquashfs"), tree, out, codec, *inputs[tool]]
        contenders.append(Contender(tool, command, check, prepare=tidy))
    goals = [Goal("speedup", 2), Goal("peak", 96 * MIB)]
    return Job(f"flatten five layers of distribution, {codec}", contenders, goals, out)
