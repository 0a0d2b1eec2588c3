"""Trees of real software, unpacked from Debian packages, and their images."""

import os
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import changed
from .system import BenchError, cached, log, run

PACKAGES = {
    "router": "busybox ca-certificates dnsmasq-base dropbear-bin hostapd iptables iw "
    "libmbedcrypto7 libnftables1 lighttpd lua5.1 musl nftables ppp tzdata",
    "application": "libllvm14",
    "distribution": "adwaita-icon-theme bash coreutils git libboost1.74-dev libc6 libc6-dev "
    "libperl5.36 libpython3.11-minimal libpython3.11-stdlib libssl3 libstdc++-12-dev "
    "linux-libc-dev locales perl-modules-5.36 python3.11-minimal systemd util-linux",
}
SMALL_FILES = 100_000
TEXT_BYTES = 110_000_000
BLOCK_SIZES = {("router", "xz"): "256K", ("distribution", "xz"): "1M"}


def codec_flags(tree: str, codec: str) -> list[str]:
    """The mksquashfs options of a workload."""
    block_size = BLOCK_SIZES.get((tree, codec))
    return ["-comp", codec, *(["-b", block_size] if block_size else [])]


def describe(tree: str, codec: str) -> str:
    block_size = BLOCK_SIZES.get((tree, codec))
    return f"{tree.replace('-', ' ')}, {codec}" + (f" {block_size}" if block_size else "")


def regular_files(root: Path) -> list[Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(root) for name in names)
    return sorted(path for path in paths if not path.is_symlink() and path.is_file())


@dataclass(frozen=True)
class Change:
    """A copy of a tree in which a few files differ, and an image of that copy."""

    tree: Path
    image: Path
    paths: list[str]


@dataclass(frozen=True)
class Software:
    """Builds each tree and image on first use and keeps it in the cache."""

    cache: Path
    mksquashfs: Path

    def tree(self, name: str) -> Path:
        """One of PACKAGES, or `small-files`."""
        path = self.cache / "trees" / name
        if name == "small-files":
            return cached(path, self._cut_small_files)
        return cached(path, lambda target: self._unpack(name, target))

    def image(self, tree: str, codec: str) -> Path:
        def build(target: Path) -> None:
            log(f"building the image {tree}-{codec}")
            run(self.mksquashfs, self.tree(tree), target, *codec_flags(tree, codec), "-quiet")

        return cached(self.cache / "images" / f"{tree}-{codec}.sqfs", build)

    def archive(self, tree: str) -> Path:
        def build(target: Path) -> None:
            names = sorted(os.listdir(self.tree(tree)))
            run("tar", "-cf", target, "--sort=name", "--numeric-owner", *names, cwd=self.tree(tree))

        return cached(self.cache / "archives" / f"{tree}.tar", build)

    def change(self, tree: str, files: int) -> Change:
        return self._changed(
            tree, f"{files}", lambda it: changed.append_to_small_files(regular_files(it), files)
        )

    def varied_change(self, tree: str, files: int) -> Change:
        return self._changed(
            tree,
            f"varied-{files}",
            lambda it: changed.change_files_of_all_sizes(regular_files(it), files),
        )

    def addition(self, tree: str, size: int) -> Change:
        return self._changed(tree, f"noise-{size}", lambda it: changed.add_noise(it, size))

    def text(self) -> bytes:
        """Source code to fill generated files with, so that they compress as real ones do."""

        def build(target: Path) -> None:
            headers = regular_files(self.tree("distribution") / "usr/include")
            text = b"".join(path.read_bytes() for path in headers)
            if len(text) < TEXT_BYTES:
                raise BenchError(f"the distribution tree has only {len(text)} bytes of headers")
            target.write_bytes(text[:TEXT_BYTES])

        return cached(self.cache / "text", build).read_bytes()

    def _changed(self, tree: str, name: str, edit: Callable[[Path], list[Path]]) -> Change:
        def build(target: Path) -> None:
            log(f"building the changed tree {tree}-{name}")
            target.mkdir()
            copy = target / "tree"
            run("cp", "-a", self.tree(tree), copy)
            (target / "paths").write_text("\n".join(str(p.relative_to(copy)) for p in edit(copy)))
            run(self.mksquashfs, copy, target / "image.sqfs", "-comp", "lz4", "-quiet")

        built = cached(self.cache / "changes" / f"{tree}-{name}", build)
        paths = (built / "paths").read_text().splitlines()
        return Change(built / "tree", built / "image.sqfs", paths)

    def _unpack(self, name: str, target: Path) -> None:
        def download(directory: Path) -> None:
            directory.mkdir()
            run("apt-get", "download", "-qq", *PACKAGES[name].split(), cwd=directory)

        log(f"building the tree {name}")
        for package in sorted(cached(self.cache / "debs" / name, download).glob("*.deb")):
            run("dpkg-deb", "--extract", package, target)

    def _cut_small_files(self, target: Path) -> None:
        log("building the tree small-files")
        text, sizes, start = self.text(), random.Random(0), 0
        for number in range(SMALL_FILES):
            directory = target / f"{number // 10_000}" / f"{number // 100 % 100:02}"
            if number % 100 == 0:
                directory.mkdir(parents=True)
            end = start + sizes.randrange(500, 1500)
            (directory / f"{number:05}.h").write_bytes(text[start:end])
            start = end
