"""Checks that a run's output equals what squashfs-tools makes of a reference image."""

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

    expected = _remembered(space, reference, depth, compute)
    return equal(lambda: digest.of_tree(tree, depth), expected, "the tree")


def same_image(
    space: Workspace,
    image: Path,
    reference: Path,
    adjust: Callable[[bytes], bytes] = bytes,
) -> Check:
    """Both pass through `adjust`; see `digest.of_image`."""
    reader = space.theirs("unsquashfs")
    name = f"image-{adjust.__name__}"
    expected = _remembered(
        space, reference, name, lambda: digest.of_image(reader, reference, adjust)
    )
    return equal(lambda: digest.of_image(reader, image, adjust), expected, "the image's tree")


def same_but_for_mode(space: Workspace, image: Path, reference: Path, path: str) -> Check:
    """`path` has mode 600 in `image` and 644 in `reference`."""

    def restore_mode(entries: bytes) -> bytes:
        start = entries.find(f"\n{path} R ".encode())
        end = entries.find(b"\n", start + 1)
        line = entries[start:end]
        if start < 0 or b" 600 " not in line:
            raise BenchError(f"{path} does not have the new mode")
        return entries[:start] + line.replace(b" 600 ", b" 644 ", 1) + entries[end:]

    reader = space.theirs("unsquashfs")
    expected = _remembered(
        space, reference, "image-bytes", lambda: digest.of_image(reader, reference)
    )
    return equal(lambda: digest.of_image(reader, image, restore_mode), expected, "the image's tree")


def same_listing(space: Workspace, reference: Path) -> Check:
    def compute() -> str:
        return digest.of_bytes(run(space.theirs("unsquashfs"), "-lln", reference))

    return prints(space, _remembered(space, reference, "listing", compute))


def prints(space: Workspace, expected: str) -> Check:
    return equal(lambda: digest.of_bytes(space.stdout.read_bytes()), expected, "the output")


def reports_only(space: Workspace, path: str, lines: int = 12) -> Check:
    """For reports, whose wording is each tool's own: they name `path` and little else."""

    def check() -> None:
        report = space.stdout.read_text(errors="replace")
        if path not in report or report.count("\n") > lines:
            raise BenchError(f"the report is not about {path} alone")

    return check


def _remembered(space: Workspace, image: Path, kind: str, compute: Callable[[], str]) -> str:
    key = digest.of_bytes(f"{image} {image.stat().st_mtime_ns} {kind}".encode())
    return cached(
        space.cache / "digests" / key, lambda path: path.write_text(compute())
    ).read_text()
