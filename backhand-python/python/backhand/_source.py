"""What can be opened, and how."""

import os
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias, TypedDict, runtime_checkable


@runtime_checkable
class BinaryFile(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


HostPath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = HostPath | bytes | bytearray | memoryview | BinaryFile
NativeSource: TypeAlias = str | bytes | BinaryFile


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on what a stranger's image can cost. `None` keeps the library's default."""

    max_depth: int | None = None
    max_entries: int | None = None
    max_metadata_bytes: int | None = None
    max_output_bytes: int | None = None


class OpenKeywords(TypedDict, total=False):
    offset: int | None
    select: str | None
    kind: str | None
    salvage: bool
    limits: Limits


@dataclass(frozen=True, kw_only=True)
class Opening:
    offset: int | None = None
    select: str | None = None
    kind: str | None = None
    salvage: bool = False
    limits: Limits = field(default_factory=Limits)


def streamed(source: Source) -> NativeSource:
    """For what is read once, from where it stands."""
    if isinstance(source, (str, os.PathLike)):
        return os.fsdecode(source)
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source)
    if not isinstance(source, BinaryFile):
        raise TypeError(f"expected a path, bytes or a binary file, not {type(source).__name__}")
    if isinstance(source.read(0), str):
        raise TypeError("the file must be open in binary mode")
    return source


def seekable(source: Source) -> NativeSource:
    """For what is read at any position. A pipe or a download goes into memory."""
    opened = streamed(source)
    if isinstance(opened, (str, bytes)):
        return opened
    # An `mmap` can seek, but does not say so.
    can_seek = opened.seekable() if hasattr(opened, "seekable") else hasattr(opened, "seek")
    return opened if can_seek else opened.read()
