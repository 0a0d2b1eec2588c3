"""Read, write and edit SquashFS images, and the firmware around them.

with backhand.open("sysupgrade.bin") as image:
    text = (image.root / "etc" / "passwd").read_text()
    editor = image.edit()
    editor.write_bytes("/etc/motd", b"hello")
    editor.save("patched.bin")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import BackhandWarning, Conflict, DamagedImage, LimitExceeded, NotSquashfs, TooLarge
from ._image import Image, open, scan, verify
from ._native import VERSION as __version__
from ._native import Stat
from ._path import Path

if TYPE_CHECKING:
    from ._editor import Editor, create
    from ._limits import Limits
    from ._reports import Change, Difference, Extracted, Finding, Saved, Verdict
else:
    # Importing dataclasses and json takes as long as listing 10,000 files, so these wait for a use.
    def __getattr__(name: str) -> object:
        if name in __all__:
            for module in "._reports", "._limits", "._editor":
                if hasattr(imported := import_module(module, __name__), name):
                    return getattr(imported, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "BackhandWarning",
    "Change",
    "Conflict",
    "DamagedImage",
    "Difference",
    "Editor",
    "Extracted",
    "Finding",
    "Image",
    "LimitExceeded",
    "Limits",
    "NotSquashfs",
    "Path",
    "Saved",
    "Stat",
    "TooLarge",
    "Verdict",
    "__version__",
    "create",
    "open",
    "scan",
    "verify",
]
