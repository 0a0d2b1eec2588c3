"""The content of a file in an image, as a raw stream."""

import errno
import io
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_LONGEST_READ = 1 << 20


class RawFile(io.RawIOBase):
    mode = "rb"

    def __init__(self, reader: _native.Reader, name: str) -> None:
        self.name = name
        self._reader: _native.Reader | None = reader
        self._position = 0

    def _open_reader(self) -> _native.Reader:
        if self._reader is None:
            raise ValueError("I/O operation on closed file")
        return self._reader

    def _read(self, size: int) -> bytes:
        piece = self._open_reader().read_at(self._position, size)
        self._position += len(piece)
        return piece

    def close(self) -> None:
        self._reader = None
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        with memoryview(buffer).cast("B") as view:
            piece = self._read(len(view))
            view[: len(piece)] = piece
        return len(piece)

    def readall(self) -> bytes:
        # The inherited one asks for 8 KiB at a time.
        whole = io.BytesIO()
        while piece := self._read(_LONGEST_READ):
            whole.write(piece)
        return whole.getvalue()

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        size = self._open_reader().size
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: size}
        if whence not in origins:
            raise ValueError(f"whence is {whence}, not 0, 1 or 2")
        if origins[whence] + offset < 0:
            raise OSError(errno.EINVAL, "the position would be negative", self.name)
        self._position = origins[whence] + offset
        return self._position
