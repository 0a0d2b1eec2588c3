"""Checks that a run's output holds what a reference image does, as other programs read it."""

from collections.abc import Callable
from pathlib import Path

from . import digest
from .job import Check
from .system import BenchError, cached, remove, run
from .workspace import Workspace


def equal(actual: Callable[[], str], expected: str, what: str) -> Check:
    def check() -> None:
        if actual() != expected:
            raise BenchError(f"{what} differs from the reference")

    return check


def same_tree(space: Workspace, tree: Path, reference: Path, depth: digest.Depth) -> Check:
    def compute() -> str:
        unpacked = space.scratch["tmpfs"] / "reference"
        space.unpack(reference, unpacked)
        value = digest.of_tree(unpacked, depth)
        remove(unpacked)
        return value

    expected = remembered(space, reference, depth, compute)
    return equal(lambda: digest.of_tree(tree, depth), expected, "the tree")


def same_image(image: Path, reference: Path, times: bool = True) -> Check:
    def check() -> None:
        if found := _differences(image, reference, times):
            raise BenchError(f"the image differs from the reference: {found[0]}")

    return check


def same_but_for(
    space: Workspace, image: Path, reference: Path, path: str, content: bytes
) -> Check:
    """The file at `path` has been given `content`."""

    def check() -> None:
        found = _differences(image, reference, times=False)
        if others := [line for line in found if path not in line]:
            raise BenchError(f"more than {path} has changed: {others[0]}")
        if run(space.theirs("sqfscat"), image, path) != content:
            raise BenchError(f"{path} does not have its new content")

    return check


def same_listing(space: Workspace, reference: Path) -> Check:
    def compute() -> str:
        return digest.of_bytes(run(space.theirs("unsquashfs"), "-lln", reference))

    return prints(space, remembered(space, reference, "listing", compute))


def prints(space: Workspace, expected: str) -> Check:
    return equal(lambda: digest.of_bytes(space.stdout.read_bytes()), expected, "the output")


def reports_only(space: Workspace, path: str, lines: int = 12) -> Check:
    """For reports, whose wording is each tool's own: they name `path` and little else."""

    def check() -> None:
        report = _findings(space.stdout.read_bytes())
        if not any(path in line for line in report) or len(report) > lines:
            raise BenchError(f"the report is not about {path} alone")

    return check


def _differences(image: Path, reference: Path, times: bool) -> list[str]:
    """What sqfsdiff finds, but for the attributes of the root, which an archive need not give."""
    flags = ["--timestamps"] if times else []
    report = run("sqfsdiff", *flags, "-a", reference, "-b", image, statuses=(0, 1))
    return [line for line in _findings(report) if not line.startswith("/ has ")]


def _findings(report: bytes) -> list[str]:
    """Leaves out sqfsdiff's remarks on the kind of inode, which is each writer's own choice."""
    lines = report.decode(errors="replace").splitlines()
    return [line for line in lines if not line.endswith((" basic type", " extended type"))]


def remembered(space: Workspace, image: Path, kind: str, compute: Callable[[], str]) -> str:
    key = digest.of_bytes(f"{image} {image.stat().st_mtime_ns} {kind}".encode())
    return cached(
        space.cache / "digests" / key, lambda path: path.write_text(compute())
    ).read_text()
