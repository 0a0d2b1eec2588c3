"""An open filesystem, and the ways to get one.

What plain reading does not need is imported where it is used; `__init__.py` says why.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Self, Unpack

from . import _native
from ._errors import BackhandWarning
from ._names import to_text
from ._path import Handle, ImagePath, Path, image_bytes
from ._source import HostPath, OpenKeywords, Source, opening, seekable

if TYPE_CHECKING:
    from ._editor import Editor
    from ._reports import Difference, Extracted, Verdict


class Image:
    """A SquashFS filesystem that is read on demand. Threads may share it."""

    def __init__(self, native: _native.Image) -> None:
        self._handle = Handle(native)
        self.root = Path(self._handle, "/")
        self.offset = native.offset
        """Where it begins in its file, or in the payload that had to be decoded for it."""
        self.size = native.size
        self.block_size = native.block_size
        self.selector = native.selector
        """What `select` takes to open this filesystem, and no other in its file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<backhand.Image of {self.size} bytes at offset {self.offset}>"

    def close(self) -> None:
        """Lets go of the source, once its open files and editors have. A file object stays open."""
        self._handle.image = None

    @property
    def closed(self) -> bool:
        return self._handle.image is None

    @property
    def kind(self) -> str:
        """The dialect, such as `le_v4_0`."""
        return self._handle.open_image().kind

    @property
    def compressor(self) -> str:
        return self._handle.open_image().compressor

    def info(self) -> dict[str, Any]:
        """What `backhand info --json` prints: counts, settings and the layers of the firmware."""
        import json

        return dict(json.loads(_native.info(self._handle.open_image())))

    def extract(
        self,
        destination: HostPath,
        members: Iterable[ImagePath] | None = None,
        *,
        overwrite: bool = False,
        xattrs: bool = True,
        keep_going: bool = False,
    ) -> Extracted:
        """Unpacks everything, or `members` with all that is below them, and never outside.

        Damage raises, unless `keep_going`. What is passed over, such as a device without root,
        is listed in the result and gives one `BackhandWarning`.
        """
        from ._reports import Extracted

        if isinstance(members, (str, bytes, PurePosixPath, Path)):
            members = [members]
        chosen = None if members is None else [image_bytes(it) for it in members]
        image = self._handle.open_image()
        os.makedirs(os.path.dirname(os.path.abspath(destination)), exist_ok=True)
        report = Extracted(
            **_native.extract(image, destination, chosen, overwrite, xattrs, keep_going)
        )
        if report.problems:
            first, *others = report.problems
            more = f" (and {len(others)} more in the result's problems)" if others else ""
            warnings.warn(first + more, BackhandWarning, stacklevel=2)
        return report

    def edit(self, *, keep_owners: bool = False, time: int | None = None) -> Editor:
        """Starts from all that the image holds. The keywords are those of `create`."""
        from ._editor import Editor

        return Editor(_native.Editor(self._handle.open_image(), keep_owners, time))

    def verify(self, *, targets: Iterable[str] = (), allow: Iterable[str] = ()) -> Verdict:
        """Decodes everything, and checks the firmware's checksums.

        `targets` adds the rules of `linux`, `grub` or `u-boot`, and `allow` accepts rules by name.
        """
        from ._reports import verdict_on_image

        report = _native.verify_image(self._handle.open_image(), _names(targets), _names(allow))
        return verdict_on_image(report, self.offset)

    def diff(
        self, new: Image, *, ignore_times: bool = False, renames: bool = False, text: bool = False
    ) -> list[Difference]:
        """What differs in `new`, in path order. `text` adds a unified diff for each text file."""
        from ._reports import Difference

        images = self._handle.open_image(), new._handle.open_image()
        return [
            Difference(
                status=status,
                path=to_text(new_path or old_path or b""),
                old=None if old_path is None else self.root / old_path,
                new=None if new_path is None else new.root / new_path,
                changes=changes,
                patch=patch,
            )
            for status, (old_path, new_path), changes, patch in _native.diff(
                *images, ignore_times, renames, text
            )
        ]


def _names(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def open(source: Source, **keywords: Unpack[OpenKeywords]) -> Image:
    """Opens the first filesystem in a file, whatever its dialect and whatever surrounds it.

    `source` is a path, the file's bytes, or a binary file. The keywords are `offset`, `select` for
    the name of a partition or volume, `kind`, `salvage` for an image that is cut short, and `limits`.
    """
    return Image(_native.open(seekable(source), opening(keywords)))


def scan(source: Source, **keywords: Unpack[OpenKeywords]) -> list[Image]:
    """Opens every filesystem in a file. One that does not open gives a `BackhandWarning`."""
    images, passed_over = _native.scan(seekable(source), opening(keywords))
    for why in passed_over:
        warnings.warn(f"passing over what lies {why}", BackhandWarning, stacklevel=2)
    return [Image(image) for image in images]


def verify(
    source: Source,
    *,
    targets: Iterable[str] = (),
    allow: Iterable[str] = (),
    **keywords: Unpack[OpenKeywords],
) -> Verdict:
    """As `Image.verify`, for every filesystem in a file. One that does not open is a finding."""
    from ._reports import verdict_on_file

    names = _names(targets), _names(allow)
    return verdict_on_file(_native.verify_file(seekable(source), opening(keywords), *names))
