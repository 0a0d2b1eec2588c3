"""Digests of trees and listings, so that outputs are compared without keeping two of them."""

import hashlib
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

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
        with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) as cat:
            assert cat.stdout is not None
            while chunk := cat.stdout.read(1 << 20):
                digest.update(chunk)
    if cat.returncode != 0:
        raise BenchError("some of the files cannot be read")
    return digest.hexdigest()


def of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
