"""What can be opened, and how."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypedDict, runtime_checkable

if TYPE_CHECKING:
    from ._limits import Limits


@runtime_checkable
class BinaryFile(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


HostPath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = HostPath | bytes | bytearray | memoryview | BinaryFile
NativeSource: TypeAlias = str | bytes | BinaryFile


class OpenKeywords(TypedDict, total=False):
    offset: int | None
    select: str | None
    kind: str | None
    salvage: bool
    limits: "Limits | None"


_OPEN_DEFAULTS = OpenKeywords(offset=None, select=None, kind=None, salvage=False, limits=None)


def with_defaults(given: Mapping[str, object], defaults: Mapping[str, object]) -> dict[str, object]:
    for name in given.keys() - defaults.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    return {**defaults, **given}


def opening(keywords: OpenKeywords) -> dict[str, object]:
    return with_defaults(keywords, _OPEN_DEFAULTS)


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
