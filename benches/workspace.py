"""The directories, tools and fixtures that rows are made from."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from .generated import Generated
from .software import Software
from .system import REPOSITORY, Word, remove, run
from .tools import Tools


class Workspace:
    """Holds only paths until a job is made, so rows can be listed without installing anything."""

    def __init__(self, cache: Path, tmpfs: Path, ours: Path) -> None:
        self.cache = cache
        self.tools = Tools(ours, cache / "peers")
        private = f"backhand-bench-{os.getpid()}"
        self.scratch = {"tmpfs": tmpfs / private, "disk": cache / private}
        self.output = self.scratch["tmpfs"] / "out"
        self.stdout = self.scratch["tmpfs"] / "stdout"
        self.software = Software(cache, self.theirs("mksquashfs"))
        self.generated = Generated(self.software, self.scratch["tmpfs"])
        self._stage: Path | None = None

    def ours(self, program: str) -> Path:
        return self.tools.ours / program

    def theirs(self, program: str) -> Path:
        """A program of squashfs-tools."""
        return self.tools.squashfs_tools / program

    def open(self) -> None:
        for directory in self.scratch.values():
            directory.mkdir(parents=True)

    def close(self) -> None:
        for directory in self.scratch.values():
            remove(directory)

    def stage(self, path: Path, build: Callable[[Path], object]) -> None:
        """Builds an input in a scratch directory. It stays until the row ends."""
        if self._stage != path.parent:
            self.unstage()
            self._stage = path.parent
            path.parent.mkdir()
        if not path.exists():
            build(path)

    def unstage(self) -> None:
        if self._stage:
            remove(self._stage)
        self._stage = None

    def unpack(self, image: Path, tree: Path) -> None:
        run(self.theirs("unsquashfs"), "-q", "-n", "-d", tree, image)

    def display(self, command: Sequence[Word]) -> str:
        """The command without the paths of this machine."""
        text = shlex.join(str(word) for word in command)
        for path, name in self._placeholders:
            text = text.replace(path, name)
        return text

    @cached_property
    def _placeholders(self) -> list[tuple[str, str]]:
        names = {
            f"{self.tools.ours}/": "",
            f"{self.tools.peers}/": "$PEERS/",
            f"{self.scratch['tmpfs']}/": "$TMPFS/",
            f"{self.scratch['disk']}/": "$DISK/",
            f"{self.cache}/": "$CACHE/",
            f"{REPOSITORY}/": "",
            sys.executable: "python3",
        }
        return sorted(names.items(), key=lambda item: -len(item[0]))
