"""Where our programs and the peers are, and how they get there."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .results import OURS
from .system import REPOSITORY, BenchError, cached, log, run

SQUASHFS_TOOLS = "squashfs-tools"
CRATE = "published crate"
SEVEN_ZIP = "7zz"
SQFSDIFF = "sqfsdiff"
CPZ = "cpz"
SQUASHFUSE = "squashfuse_ll"
KERNEL = "kernel"
SQUASHFUSE_VERSION = "0.6.1"

_CRATES = {CRATE: ("backhand-cli", "--all-features"), CPZ: ("cpz",)}


def build_ours() -> Path:
    """Returns the directory of the release binaries."""
    log("building our release binaries")
    run("cargo", "build", "--release", "--locked", "-p", "backhand-cli", cwd=REPOSITORY)
    metadata = json.loads(
        run("cargo", "metadata", "--format-version=1", "--no-deps", cwd=REPOSITORY)
    )
    return Path(metadata["target_directory"], "release")


@dataclass(frozen=True)
class Tools:
    ours: Path
    peers: Path

    @property
    def squashfs_tools(self) -> Path:
        return self.peers / "squashfs-tools" / "bin"

    def install_judges(self) -> None:
        run(REPOSITORY / "scripts" / "install-peers", self.squashfs_tools.parent)

    def from_crates_io(self, tool: str, program: str) -> Path:
        """Installs CRATE or CPZ on first use."""

        def install(root: Path) -> None:
            log(f"installing {_CRATES[tool][0]} from crates.io")
            # Outside the workspace, whose own package has the same name.
            run("cargo", "install", "--root", root, *_CRATES[tool], cwd=root.parent)

        return cached(self.peers / _CRATES[tool][0], install) / "bin" / program

    def squashfuse(self) -> Path:
        """Installs it on first use. Debian's has only one thread."""
        prefix = self.peers / "squashfuse"
        if not (prefix / "bin" / SQUASHFUSE).exists():
            channel = ["--override-channels", "-c", "conda-forge"]
            package = f"squashfuse={SQUASHFUSE_VERSION}"
            run("micromamba", "create", "-y", "-q", "-p", prefix, *channel, package)
        return prefix / "bin" / SQUASHFUSE

    def version(self, tool: str) -> str:
        if tool == SQUASHFUSE:
            return SQUASHFUSE_VERSION
        if tool == KERNEL:
            return _version("uname", "-r")
        if tool == OURS:
            return _version(self.ours / "backhand", "--version")
        if tool == SQUASHFS_TOOLS:
            return _version(self.squashfs_tools / "mksquashfs", "-version")
        if tool in _CRATES:
            return _version("cargo", "install", "--list", "--root", self.peers / _CRATES[tool][0])
        return _version(tool, "i" if tool == SEVEN_ZIP else "--version")


@cache
def _version(program: str | Path, *arguments: str | Path) -> str:
    found = re.search(r"\d+(\.\d+)+", run(program, *arguments).decode(errors="replace"))
    if not found:
        raise BenchError(f"{program} does not tell its version")
    return found[0]
