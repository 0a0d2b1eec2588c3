"""Read, write and edit SquashFS images, and the firmware around them.

with backhand.open("sysupgrade.bin") as image:
    text = (image.root / "etc" / "passwd").read_text()
    editor = image.edit()
    editor.write_bytes("/etc/motd", b"hello")
    editor.save("patched.bin")
"""

from ._editor import Editor, create
from ._errors import BackhandWarning, Conflict, DamagedImage, LimitExceeded, NotSquashfs, TooLarge
from ._image import Image, open, scan, verify
from ._native import VERSION as __version__
from ._native import Stat
from ._path import Path
from ._reports import Change, Difference, Extracted, Finding, Saved, Verdict
from ._source import Limits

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
