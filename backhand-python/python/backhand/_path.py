"""A path in an image, after `pathlib.Path`."""

import errno
import fnmatch
import functools
import io
import itertools
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO, Any, Literal, TypeAlias, overload

from . import _native
from ._file import RawFile
from ._names import PlainPath, to_bytes, to_text

_NAMES_NOTHING = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Handle:
    """What the paths of one image share, so that closing it closes it for all."""

    def __init__(self, image: _native.Image) -> None:
        self.image: _native.Image | None = image

    def open_image(self) -> _native.Image:
        if self.image is None:
            raise ValueError("the image is closed")
        return self.image


@functools.total_ordering
class Path:
    """An absolute path in an image. `Image.root` is the first, and `/` makes the others.

    Links resolve inside the image. It is not `os.PathLike`, since the built-in `open` would then
    read the host's file of that name.
    """

    __slots__ = ("_handle", "_own_stat", "_text")

    def __init__(self, handle: Handle, text: str, own_stat: _native.Stat | None = None) -> None:
        self._handle = handle
        self._text = text
        # An image never changes, so what a listing has told stays true.
        self._own_stat = own_stat

    def __str__(self) -> str:
        return self._text

    def __bytes__(self) -> bytes:
        return self._text.encode("utf-8", "surrogateescape")

    def __repr__(self) -> str:
        return f"backhand.Path({self._text!r})"

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Path):
            return NotImplemented
        return self._handle is other._handle and self._text == other._text

    def __lt__(self, other: "Path") -> bool:
        if not isinstance(other, Path):
            return NotImplemented
        return self._text.split("/") < other._text.split("/")

    def __truediv__(self, more: "ImagePath") -> "Path":
        return self.joinpath(more)

    def _pure(self) -> PurePosixPath:
        return PurePosixPath(self._text)

    def _at(self, path: PurePosixPath) -> "Path":
        # POSIX, and so pathlib, keeps two slashes at the start.
        return Path(self._handle, "/" + str(path).lstrip("/"))

    def joinpath(self, *more: "ImagePath") -> "Path":
        return self._at(self._pure().joinpath(*(to_text(image_bytes(it)) for it in more)))

    def as_posix(self) -> str:
        return self._text

    @property
    def name(self) -> str:
        return self._text.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return self._pure().stem

    @property
    def suffix(self) -> str:
        return self._pure().suffix

    @property
    def suffixes(self) -> list[str]:
        return self._pure().suffixes

    @property
    def parts(self) -> tuple[str, ...]:
        return self._pure().parts

    @property
    def parent(self) -> "Path":
        return self._at(self._pure().parent)

    @property
    def parents(self) -> tuple["Path", ...]:
        return tuple(map(self._at, self._pure().parents))

    def with_name(self, name: str) -> "Path":
        return self._at(self._pure().with_name(name))

    def with_suffix(self, suffix: str) -> "Path":
        return self._at(self._pure().with_suffix(suffix))

    def relative_to(self, other: "ImagePath") -> PurePosixPath:
        return self._pure().relative_to(to_text(image_bytes(other)))

    def match(self, pattern: str) -> bool:
        return self._pure().match(pattern)

    def lstat(self) -> _native.Stat:
        image = self._handle.open_image()
        if self._own_stat is None:
            self._own_stat = image.stat(bytes(self), False)
        return self._own_stat

    def stat(self, *, follow_symlinks: bool = True) -> _native.Stat:
        own = self._own_stat
        if own is None or self._handle.image is None:
            own = self.lstat()
        if follow_symlinks and stat.S_ISLNK(own.st_mode):
            return self._handle.open_image().stat(bytes(self), True)
        return own

    def _type(self, follow_symlinks: bool = True) -> int | None:
        """`None` if the path leads to nothing. Damage is raised."""
        # A walk asks this of every entry, and a call costs more than the answer.
        if self._own_stat is not None and self._handle.image is not None:
            own = stat.S_IFMT(self._own_stat.st_mode)
            if own != stat.S_IFLNK:
                return own
        try:
            return stat.S_IFMT(self.stat(follow_symlinks=follow_symlinks).st_mode)
        except OSError as error:
            if error.errno in _NAMES_NOTHING:
                return None
            raise

    def exists(self, *, follow_symlinks: bool = True) -> bool:
        return self._type(follow_symlinks) is not None

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._type(follow_symlinks) == stat.S_IFDIR

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._type(follow_symlinks) == stat.S_IFREG

    def is_symlink(self) -> bool:
        return self._type(follow_symlinks=False) == stat.S_IFLNK

    def is_block_device(self) -> bool:
        return self._type() == stat.S_IFBLK

    def is_char_device(self) -> bool:
        return self._type() == stat.S_IFCHR

    def is_fifo(self) -> bool:
        return self._type() == stat.S_IFIFO

    def is_socket(self) -> bool:
        return self._type() == stat.S_IFSOCK

    def samefile(self, other: "ImagePath") -> bool:
        found = other if isinstance(other, Path) else self._at(PurePosixPath("/")) / other
        return self.stat().st_ino == found.stat().st_ino and self._handle is found._handle

    def readlink(self) -> str:
        """The target exactly as it is stored, as from `os.readlink`."""
        target = self._handle.open_image().read_link(bytes(self))
        if target is None:
            raise OSError(errno.EINVAL, "not a symbolic link", self._text)
        return to_text(target)

    def resolve(self) -> "Path":
        """The path without links or `..`. It must exist."""
        return Path(self._handle, to_text(self._handle.open_image().resolve(bytes(self))))

    def xattrs(self, *, follow_symlinks: bool = True) -> dict[str, bytes]:
        pairs = self._handle.open_image().xattrs(self.stat(follow_symlinks=follow_symlinks))
        return {to_text(name): value for name, value in pairs}

    def _regular_file(self) -> _native.Stat:
        found = self.stat()
        if stat.S_ISREG(found.st_mode):
            return found
        if stat.S_ISDIR(found.st_mode):
            raise IsADirectoryError(errno.EISDIR, "is a directory", self._text)
        raise OSError(errno.EINVAL, "not a regular file", self._text)

    def read_bytes(self) -> bytes:
        image = self._handle.open_image()
        content = image.read_inode(self._regular_file())
        return image.read(bytes(self)) if content is None else content

    def read_text(
        self, encoding: str | None = None, errors: str | None = None, newline: str | None = None
    ) -> str:
        """The encoding is UTF-8 by default, whatever the host's locale is."""
        content = io.BytesIO(self.read_bytes())
        return io.TextIOWrapper(content, encoding or "utf-8", errors, newline).read()

    @overload
    def open(self, mode: Literal["rb"]) -> IO[bytes]: ...

    @overload
    def open(
        self,
        mode: Literal["r", "rt"] = "r",
        *,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
    ) -> IO[str]: ...

    def open(
        self,
        mode: str = "r",
        *,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
    ) -> IO[Any]:
        """A seekable file, which decodes only what is read. It may outlive the image."""
        if mode not in ("r", "rt", "rb"):
            raise ValueError(f"the mode is {mode!r}, not 'r' or 'rb': Image.edit() writes")
        self._regular_file()
        reader = self._handle.open_image().reader(bytes(self))
        file = io.BufferedReader(RawFile(reader, self._text))
        if mode == "rb":
            return file
        return io.TextIOWrapper(file, encoding or "utf-8", errors, newline)

    def _below(self, entries: _native.Entries) -> Iterator["Path"]:
        handles = itertools.repeat(self._handle)
        batches = iter(entries.next_batch, None)
        return itertools.chain.from_iterable(map(Path, handles, *batch) for batch in batches)

    def iterdir(self) -> Iterator["Path"]:
        """The entries of a directory, in the order of their names."""
        return self._below(self._handle.open_image().children(bytes(self)))

    def _descendants(self) -> Iterator["Path"]:
        return self._below(self._handle.open_image().descendants(bytes(self)))

    def rglob(self, pattern: str) -> Iterator["Path"]:
        """What matches at any depth. `rglob("*")` is everything below, each directory first."""
        return self.glob(pattern if pattern.startswith("/") else f"**/{pattern}")

    def glob(self, pattern: str) -> Iterator["Path"]:
        """As in pathlib 3.13: wildcards match a leading dot, and `**` follows no link."""
        parts = PurePosixPath(pattern).parts
        if not parts or pattern.startswith("/"):
            raise ValueError(f"{pattern!r} is not a relative pattern")
        found = self._matches(parts)
        if parts.count("**") > 1:
            found = iter(dict.fromkeys(found))
        return filter(Path.is_dir, found) if pattern.endswith("/") else found

    def _matches(self, parts: Sequence[str]) -> Iterator["Path"]:
        if not self.is_dir():
            return iter(())
        first, *rest = parts
        found: Iterator[Path]
        if first != "**":
            is_plain = re.search(r"[*?[]", first) is None
            found = _existing(self / first) if is_plain else _named(self.iterdir(), first)
        elif rest and rest[0] not in ("**", ".."):
            # One walk finds the next name in all directories.
            found = _named(self._descendants(), rest.pop(0))
        else:
            below = self._descendants()
            entered = (it for it in below if not rest or it.is_dir(follow_symlinks=False))
            found = (path for paths in ([self], entered) for path in paths)
        return (match for path in found for match in path._matches(rest)) if rest else found


ImagePath: TypeAlias = PlainPath | Path


def image_bytes(path: ImagePath) -> bytes:
    return bytes(path) if isinstance(path, Path) else to_bytes(path)


def _existing(path: Path) -> Iterator[Path]:
    if path.exists(follow_symlinks=False):
        yield path


def _named(paths: Iterator[Path], wildcard: str) -> Iterator[Path]:
    if wildcard == "*":
        return paths
    matches = re.compile(fnmatch.translate(wildcard)).match
    return (path for path in paths if matches(path.name))
