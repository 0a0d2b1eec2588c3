"""The exceptions, and the functions by which the native module makes those of the system."""

import errno
import os
import sys
from collections.abc import Sequence


class DamagedImage(Exception):
    """The image breaks the format. `path` is the entry or the file that was hit, if one was.

    It is no `OSError`, so code that passes over missing files does not pass over damage.
    """

    def __init__(self, message: str, path: str | None = None) -> None:
        super().__init__(message)
        self.path = path


class NotSquashfs(DamagedImage):
    """The input holds no SquashFS filesystem."""


class LimitExceeded(DamagedImage):
    """The image would cost more than its `Limits` allow."""


class Conflict(ValueError):
    """A patch, a change set or an expected digest does not fit the entries at `paths`."""

    def __init__(self, message: str, paths: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.paths = tuple(paths)


class TooLarge(OSError):
    """The result is `excess` bytes too large. After `fit=True`, `remedies` says what would help."""

    excess: int
    remedies: tuple[str, ...]


class BackhandWarning(UserWarning):
    """Something was left out, or is out of date in the file that was written."""


def too_large(message: str, excess: int, remedies: Sequence[str]) -> TooLarge:
    error = TooLarge(errno.EFBIG, message)
    error.excess = excess
    error.remedies = tuple(remedies)
    return error


def os_error(code: str, message: str, path: str | None) -> OSError:
    """`OSError` turns into its subclass for the `errno` that is named `code`."""
    return OSError(getattr(errno, code), message, path)


def system_error(number: int, path: str | None, whole_message: str) -> OSError:
    """What Python would have raised for a failed call, with a note on what was being done."""
    if sys.platform == "win32":
        import ctypes

        error = OSError(None, ctypes.FormatError(number), path, number)
    else:
        error = OSError(number, os.strerror(number), path)
    error.add_note(whole_message)
    return error
