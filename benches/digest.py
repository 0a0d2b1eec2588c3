"""Digests of trees and images, so that outputs are compared without keeping two of them."""

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Literal

from .system import BenchError, run

Depth = Literal["files", "content", "attributes"]

# `files` is what every extractor can restore: 7zz turns devices and some links into empty files.
_FIND: dict[Depth, tuple[str, ...]] = {
    "files": ("-type", "f", "-size", "+0", "-printf", r"%P %s\0"),
    "content": ("-type", "f", "-printf", r"%P %s\0", "-o", "-printf", r"%P %y %l\0"),
    "attributes": (
        *("-type", "f", "-printf", r"%P %s %n %m %U %G %Ts\0"),
        *("-o", "-printf", r"%P %y %l %m %U %G %Ts\0"),
    ),
}
_START_OF_DATA = b"#\n# START OF DATA - DO NOT MODIFY\n#\n"
_ROOT_LINE = re.compile(rb"\A/ D .*\n")
_TIME = re.compile(rb"(?<!\\)( [A-Z]) \d+(?= \d+ )")


def of_tree(root: Path, depth: Depth) -> str:
    """Covers the entries below `root` and the bytes of its files."""
    if not root.is_dir():
        raise BenchError("no tree was written")
    with tempfile.NamedTemporaryFile() as filled:
        to_read = ("(", "-type", "f", "-size", "+0", "-fprint0", filled.name, ")")
        listing = run(
            "find", ".", "-mindepth", "1", *to_read, ",", "(", *_FIND[depth], ")", cwd=root
        )
        digest = hashlib.sha256(b"\0".join(sorted(listing.split(b"\0"))))
        run("env", "LC_ALL=C", "sort", "-z", "-o", filled.name, filled.name)
        command = ["xargs", "-0", "-r", "-a", filled.name, "cat"]
        _stream(command, root, lambda output: _feed(output, digest.update))
    return digest.hexdigest()


def of_image(unsquashfs: Path, image: Path, adjust: Callable[[bytes], bytes] = bytes) -> str:
    """Covers what squashfs-tools reads below the root, as the pseudo file that it writes.

    `adjust` gets the lines that describe the entries.
    """
    digest = hashlib.sha256()

    def consume(output: IO[bytes]) -> None:
        head = bytearray()
        searched = 0
        while (end := head.find(_START_OF_DATA, searched)) < 0 and (more := output.read(1 << 20)):
            searched = max(0, len(head) - len(_START_OF_DATA))
            head += more
        end = len(head) if end < 0 else end
        digest.update(adjust(_ROOT_LINE.sub(b"", bytes(head[:end]))))
        digest.update(head[end:])
        _feed(output, digest.update)

    _stream([str(unsquashfs), "-pf", "-", str(image)], image.parent, consume)
    return digest.hexdigest()


def without_times(entries: bytes) -> bytes:
    """An `adjust` for edits, where each tool picks its own time for what it changed."""
    return _TIME.sub(rb"\1", entries)


def of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _feed(output: IO[bytes], update: Callable[[bytes], None]) -> None:
    while chunk := output.read(1 << 20):
        update(chunk)


def _stream(command: list[str], cwd: Path, consume: Callable[[IO[bytes]], object]) -> None:
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        consume(process.stdout)
    if process.returncode != 0:
        raise BenchError(f"{Path(command[0]).name} could not read it (status {process.returncode})")
