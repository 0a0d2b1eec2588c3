"""Names are bytes in an image. As text they are UTF-8 on every host, and nothing is lost."""

from pathlib import PurePosixPath
from typing import TypeAlias

PlainPath: TypeAlias = str | bytes | PurePosixPath


def to_bytes(name: PlainPath) -> bytes:
    if isinstance(name, bytes):
        return name
    if isinstance(name, (str, PurePosixPath)):
        return str(name).encode("utf-8", "surrogateescape")
    raise TypeError(f"expected str, bytes or PurePosixPath, not {type(name).__name__}")


def to_text(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")
