"""Where our programs and the peers are, and how they get there."""

import json
import re
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import digest
from .results import OURS
from .system import REPOSITORY, BenchError, cached, log, run

SQUASHFS_TOOLS = "squashfs-tools"
CRATE = "published crate"
SEVEN_ZIP = "7zz"
SQFSDIFF = "sqfsdiff"
SQUASHFUSE = "squashfuse_ll"
KERNEL = "kernel"
SQUASHFUSE_VERSION = "0.6.1"
# Each with what pip needs to be told, for it to read zstd.
PYTHON_PEERS = {
    "dissect.squashfs": ["dissect.squashfs[full]"],
    "PySquashfsImage": ["PySquashfsImage", "zstandard"],
}

CRATE_PACKAGE = "backhand-cli"
# What our programs are built from.
SOURCES = (
    ":(glob)backhand*/src/**",
    ":(glob)backhand*/Cargo.toml",
    "backhand-python/python",
    "Cargo.toml",
    "Cargo.lock",
)


def build_ours() -> Path:
    """Returns the directory of the release binaries."""
    log("building our release binaries")
    run("cargo", "build", "--release", "--locked", "-p", "backhand-cli", cwd=REPOSITORY)
    metadata = json.loads(
        run("cargo", "metadata", "--format-version=1", "--no-deps", cwd=REPOSITORY)
    )
    return Path(metadata["target_directory"], "release")


def name_of_checkout(repository: Path = REPOSITORY) -> str:
    """Names the build. Storing samples and editing docs do not change the name."""
    commit = run("git", "log", "-1", "--format=%H", "--", *SOURCES, cwd=repository).decode()[:10]
    changes = run("git", "diff", "HEAD", "--", *SOURCES, cwd=repository)
    return f"{commit}+{digest.of_bytes(changes)[:10]}" if changes else commit


def name_of_prebuilt(directory: Path) -> str:
    return f"prebuilt {digest.of_bytes((directory / 'backhand').read_bytes())[:10]}"


@dataclass(frozen=True)
class Tools:
    ours: Path
    peers: Path

    @property
    def squashfs_tools(self) -> Path:
        return self.peers / "squashfs-tools" / "bin"

    def install_judges(self) -> None:
        run(REPOSITORY / "scripts" / "install-peers", self.squashfs_tools.parent)

    def from_crates_io(self, program: str) -> Path:
        """Installs the published crate on first use."""

        def install(root: Path) -> None:
            log(f"installing {CRATE_PACKAGE} from crates.io")
            # Outside the workspace, whose own package has the same name.
            run(
                "cargo", "install", "--root", root, CRATE_PACKAGE, "--all-features", cwd=root.parent
            )

        return cached(self.peers / CRATE_PACKAGE, install) / "bin" / program

    def squashfuse(self) -> Path:
        """Installs it on first use. Debian's has only one thread."""
        prefix = self.peers / "squashfuse"
        if not (prefix / "bin" / SQUASHFUSE).exists():
            channel = ["--override-channels", "-c", "conda-forge"]
            package = f"squashfuse={SQUASHFUSE_VERSION}"
            run("micromamba", "create", "-y", "-q", "-p", prefix, *channel, package)
        return prefix / "bin" / SQUASHFUSE

    def python(self) -> Path:
        """An interpreter that has the peers, which are installed on first use."""

        def install(environment: Path) -> None:
            run(sys.executable, "-m", "venv", environment)
            wanted = (name for names in PYTHON_PEERS.values() for name in names)
            run(environment / "bin" / "python", "-m", "pip", "install", *wanted)

        return cached(self.peers / "python", install) / "bin" / "python"

    def install_our_package(self) -> None:
        """From the checkout, even where the commands are prebuilt."""
        log("building our Python package")
        pip = ["env", f"CARGO_TARGET_DIR={REPOSITORY / 'target'}", str(self.python()), "-m", "pip"]
        run(*pip, "install", "--force-reinstall", REPOSITORY / "backhand-python")

    def version(self, tool: str) -> str:
        if tool in PYTHON_PEERS:
            ask = "import importlib.metadata as it, sys; print(it.version(sys.argv[1]))"
            return _version(self.python(), "-c", ask, tool)
        if tool == SQUASHFUSE:
            return SQUASHFUSE_VERSION
        if tool == KERNEL:
            return _version("uname", "-r")
        if tool == OURS:
            return _version(self.ours / "backhand", "--version")
        if tool == SQUASHFS_TOOLS:
            return _version(self.squashfs_tools / "mksquashfs", "-version")
        if tool == CRATE:
            return _version("cargo", "install", "--list", "--root", self.peers / CRATE_PACKAGE)
        return _version(tool, "i" if tool == SEVEN_ZIP else "--version")


@cache
def _version(program: str | Path, *arguments: str | Path) -> str:
    found = re.search(r"\d+(\.\d+)+", run(program, *arguments).decode(errors="replace"))
    if not found:
        raise BenchError(f"{program} does not tell its version")
    return found[0]
