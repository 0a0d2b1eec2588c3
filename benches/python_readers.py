"""Lists an image or reads all its files with one Python package, and prints a digest.

Usage: python_readers.py PACKAGE list|read IMAGE
"""

import sys
import zlib
from collections.abc import Iterable, Iterator
from importlib import import_module

# A regular file's name, with its size or its content.
File = tuple[str, int | bytes]


def with_backhand(image: str, reads: bool) -> Iterator[File]:
    for path in import_module("backhand").open(image).root.rglob("*"):
        if path.is_file(follow_symlinks=False):
            yield path.name, path.read_bytes() if reads else path.stat().st_size


def with_dissect(image: str, reads: bool) -> Iterator[File]:
    with open(image, "rb") as file:
        waiting = [import_module("dissect.squashfs").SquashFS(file).root]
        while waiting:
            for node in waiting.pop().iterdir():
                if node.is_dir():
                    waiting.append(node)
                elif node.is_file():
                    yield node.name, node.open().read() if reads else node.size


def with_pysquashfsimage(image: str, reads: bool) -> Iterator[File]:
    for node in import_module("PySquashfsImage").SquashFsImage.from_file(image):
        if node.is_file:
            yield node.name, node.read_bytes() if reads else node.size


READERS = {
    "backhand": with_backhand,
    "dissect.squashfs": with_dissect,
    "PySquashfsImage": with_pysquashfsimage,
}


def digest(files: Iterable[File]) -> str:
    """A sum, so that the order of the files plays no part."""
    total = sum(
        zlib.crc32(name.encode()) + (value if isinstance(value, int) else zlib.crc32(value))
        for name, value in files
    )
    return f"{total}\n"


if __name__ == "__main__":
    package, job, image = sys.argv[1:]
    sys.stdout.write(digest(READERS[package](image, job == "read")))
