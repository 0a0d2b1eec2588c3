"""Changing an image, or making one."""

import json
import os
import pathlib
import stat
import warnings
from typing import TypedDict, Unpack

from . import _native
from ._errors import BackhandWarning
from ._names import to_bytes
from ._path import ImagePath, Path, image_bytes
from ._reports import Change, Saved, change_of
from ._source import HostPath, Source, streamed, with_defaults


class SaveKeywords(TypedDict, total=False):
    bare: bool
    fit: bool
    smallest: bool
    strict: bool
    max_size: int | None
    room: int | None
    reserve: int | None


_SAVE_DEFAULTS = SaveKeywords(
    bare=False, fit=False, smallest=False, strict=False, max_size=None, room=None, reserve=None
)


class Editor:
    """Collects changes, of which nothing reaches a file before `save`.

    It comes from `Image.edit` or `create`. What makes an entry makes its missing parents too.
    Paths are meant literally, except in `apply` and `run`. A call that fails, or that Ctrl-C
    ends, may have been done in part.
    """

    def __init__(self, native: _native.Editor) -> None:
        self._native = native

    @property
    def changes(self) -> list[Change]:
        """What has been changed so far, in order."""
        return [change_of(record) for record in json.loads(self._native.changes())]

    def write_bytes(self, path: ImagePath, data: bytes | bytearray | memoryview) -> None:
        """Makes a file of mode 644, or gives one new content and keeps all else about it."""
        content = data if isinstance(data, bytes) else bytes(memoryview(data))
        self._native.write(image_bytes(path), content)

    def write_text(self, path: ImagePath, text: str, encoding: str = "utf-8") -> None:
        """Line ends stay as they are, on every host."""
        self.write_bytes(path, text.encode(encoding))

    def put(self, source: HostPath, path: ImagePath) -> None:
        """Adds or replaces a file of the host, or merges a tree. It is read when saving."""
        self.apply("put", os.fsencode(source), path)

    def sync(self, source: HostPath, path: ImagePath) -> None:
        """Makes the directory `path` equal to one of the host."""
        self.apply("sync", os.fsencode(source), path)

    def put_tar(self, archive: Source, path: ImagePath = "/") -> None:
        """Merges a tar archive, plain or compressed, into the directory `path`."""
        self._native.put_archive(streamed(archive), image_bytes(path))

    def put_layer(self, archive: Source) -> None:
        """Applies an OCI or Docker layer, with its whiteouts."""
        self._native.put_archive(streamed(archive), None)

    def copy(self, source: Path, path: ImagePath) -> None:
        """Copies an entry of any open image, with its attributes and all that is below it."""
        self._native.copy_from(source._handle.open_image(), bytes(source), image_bytes(path))

    def mkdir(self, path: ImagePath) -> None:
        """One that exists stays as it is."""
        self.apply("mkdir", path)

    def symlink(self, target: ImagePath, path: ImagePath) -> None:
        self.apply("symlink", target, path)

    def link(self, existing: ImagePath, path: ImagePath) -> None:
        self.apply("link", existing, path)

    def rename(self, old: ImagePath, new: ImagePath) -> None:
        self.apply("mv", old, new)

    def remove(self, path: ImagePath) -> None:
        """Removes an entry and all that is below it."""
        self._native.remove(image_bytes(path))

    def _entry(self, path: ImagePath, follow_symlinks: bool) -> bytes:
        given = image_bytes(path)
        return self._native.resolve(given) if follow_symlinks else given

    def chmod(self, path: ImagePath, mode: int) -> None:
        self._native.change_header(self._entry(path, True), mode=stat.S_IMODE(mode))

    def chown(self, path: ImagePath, uid: int, gid: int, *, follow_symlinks: bool = True) -> None:
        """An id of -1 stays as it is."""
        self._native.change_header(
            self._entry(path, follow_symlinks),
            uid=None if uid == -1 else uid,
            gid=None if gid == -1 else gid,
        )

    def utime(self, path: ImagePath, time: int, *, follow_symlinks: bool = True) -> None:
        """Sets the modification time, in seconds since 1970."""
        self._native.change_header(self._entry(path, follow_symlinks), time=time)

    def setxattr(
        self, path: ImagePath, name: str | bytes, value: bytes, *, follow_symlinks: bool = True
    ) -> None:
        self._native.set_xattr(self._entry(path, follow_symlinks), to_bytes(name), value)

    def removexattr(
        self, path: ImagePath, name: str | bytes, *, follow_symlinks: bool = True
    ) -> None:
        self._native.set_xattr(self._entry(path, follow_symlinks), to_bytes(name), None)

    def apply(self, operation: str, *arguments: ImagePath | HostPath | int) -> None:
        """Any operation of `backhand edit`, by its words: `apply("mknod", "/dev/null", "c", 1, 3)`.

        Nothing needs quoting, and globs are globs. A mode is text, such as `"644"`.
        """
        self._native.apply([_word(it) for it in (operation, *arguments)])

    def run(self, script: str) -> None:
        """Applies the text of an edit script, which has one operation on each line."""
        self._native.run("script", to_bytes(script))

    def run_file(self, script: HostPath) -> None:
        """Applies an edit script that lies in a file of the host."""
        self._native.run(os.fspath(script), pathlib.Path(script).read_bytes())

    def configure(
        self,
        *,
        compressor: str | None = None,
        block_size: int | None = None,
        kind: str | None = None,
    ) -> None:
        """Changes settings, which recompresses. A compressor may have options: `zstd:level=19`."""
        if kind is not None:
            self._native.set_kind(kind)
        # A compressor's options are checked against the block size.
        if block_size is not None:
            self.apply("block-size", block_size)
        if compressor is not None:
            self.apply("comp", compressor)

    def save(self, path: HostPath, **keywords: Unpack[SaveKeywords]) -> Saved:
        """Writes the whole firmware file with its checksums renewed, whole or not at all.

        `path` may be the file that is being edited. The keywords are the options of `backhand edit`
        of the same names: `bare`, `fit`, `smallest`, `strict`, `max_size`, `room` and `reserve`.
        """
        return self._save(os.fspath(path), keywords)[0]

    def to_bytes(self, **keywords: Unpack[SaveKeywords]) -> bytes:
        """What `save` would write."""
        return self._save(None, keywords)[1]

    def _save(self, path: str | None, keywords: SaveKeywords) -> tuple[Saved, bytes]:
        fields, content = self._native.save(path, with_defaults(keywords, _SAVE_DEFAULTS))
        saved = Saved(**fields)
        for warning in saved.warnings:
            warnings.warn(warning, BackhandWarning, stacklevel=3)
        return saved, content


def _word(argument: ImagePath | HostPath | int) -> bytes:
    if isinstance(argument, int):
        return b"%d" % argument
    return os.fsencode(argument) if isinstance(argument, os.PathLike) else image_bytes(argument)


def create(
    source: HostPath | None = None,
    *,
    compressor: str = "xz",
    block_size: int = 128 << 10,
    kind: str | None = None,
    keep_owners: bool = False,
    time: int | None = None,
) -> Editor:
    """Starts a new image: empty, or with what the directory `source` holds.

    New entries belong to root, unless `keep_owners`. `time` is the modification time of all of
    them; by default files of the host bring their own, up to `SOURCE_DATE_EPOCH`.
    """
    editor = Editor(_native.Editor(None, keep_owners, time))
    editor.configure(compressor=compressor, block_size=block_size, kind=kind)
    if source is not None:
        editor.sync(source, "/")
    return editor
