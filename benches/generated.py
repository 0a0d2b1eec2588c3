"""Generated trees of a million files, as a directory, an image and a tar archive."""

import os
from dataclasses import dataclass
from pathlib import Path

from .software import Software
from .system import cached, log, remove, run

MILLION = 1_000_000
CONTENTS = {"empty": 0, "100mb": 100_000_000}
TOP = "data"


@dataclass(frozen=True)
class Shape:
    layout: str
    content: str
    files: int

    @property
    def name(self) -> str:
        return f"{self.layout}-{self.content}-{self.files}"

    @property
    def codec_flags(self) -> list[str]:
        # With gzip, the cost of the content would hide that of the entries.
        return ["-comp", "lz4" if CONTENTS[self.content] else "gzip"]

    def path(self, number: int) -> str:
        """Where a file lies; a nested tree has 100 entries in a directory."""
        parents = f"{number // 10_000:02}/{number // 100 % 100:02}/"
        return f"{TOP}/{parents if self.layout == 'nested' else ''}file-{number:07}"


@dataclass(frozen=True)
class Generated:
    """Keeps the image and the archive of each shape; a million files are too slow to keep."""

    software: Software
    scratch: Path

    def image(self, shape: Shape) -> Path:
        return self._built(shape) / "image.sqfs"

    def archive(self, shape: Shape) -> Path:
        """Its members come in descending order of name, the worst case for a sorted list."""
        return self._built(shape) / "descending.tar"

    def _built(self, shape: Shape) -> Path:
        def build(target: Path) -> None:
            log(f"building the image and archive {shape.name}")
            tree = self.scratch / "generated"
            self._write_tree(shape, tree)
            target.mkdir()
            flags = [*shape.codec_flags, "-no-duplicates", "-quiet"]
            run(self.software.mksquashfs, tree, target / "image.sqfs", *flags)
            names = sorted(run("find", TOP, cwd=tree).splitlines(), reverse=True)
            archive = target / "descending.tar"
            run("tar", "-cf", archive, "--no-recursion", "-T-", cwd=tree, stdin=b"\n".join(names))
            remove(tree)

        return cached(self.software.cache / "generated" / shape.name, build)

    def _write_tree(self, shape: Shape, root: Path) -> None:
        size = CONTENTS[shape.content] // shape.files
        text = self.software.text() if size else b""
        for number in range(shape.files):
            path = f"{root}/{shape.path(number)}"
            if number % 100 == 0:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb", buffering=0) as file:
                if size:
                    file.write(text[number * size : (number + 1) * size])
