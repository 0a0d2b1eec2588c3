"""The commands of the scale matrix, for one shape of tree on one kind of storage."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..checks import reports_only, same_but_for_mode, same_image, same_listing, same_tree
from ..generated import MILLION, Shape
from ..job import Check, Contender
from ..results import OURS
from ..system import Word, run
from ..tools import CPZ, SQUASHFS_TOOLS
from ..workspace import Workspace


@dataclass(frozen=True)
class Point:
    """Each job's method gives the command of our tool, or of squashfs-tools where it takes one."""

    space: Workspace
    shape: Shape
    storage: str

    @property
    def variant(self) -> str:
        return f"{self.shape.files:,} files"

    @property
    def output(self) -> Path:
        return self.space.scratch[self.storage] / "out"

    @property
    def reference(self) -> Path:
        return self.space.generated.image(self.shape)

    @property
    def image(self) -> Path:
        return self._staged("sqfs")

    @property
    def sample_path(self) -> str:
        return self.shape.path(self.shape.files // 2)

    def program(self, tool: str, name: str) -> Path:
        return self.space.theirs(name) if tool == SQUASHFS_TOOLS else self.space.ours(name)

    def contender(
        self, tool: str, command: list[Word], check: Check, *steps: Callable[[], object]
    ) -> Contender:
        """`steps` make further inputs. They run before each run, and do nothing a second time."""

        def prepare() -> None:
            self.space.stage(self.image, partial(shutil.copyfile, self.reference))
            for step in steps:
                step()
            if self.storage == "disk":
                # Or this run would wait for the writes of the one before.
                run("sync", "--file-system", self.image)

        contender = Contender(tool, command, check, self.variant, self.shape.files, prepare=prepare)
        if self.shape.files < MILLION:
            return contender
        # A warm-up would cost much and change nothing: the input was just written.
        return replace(contender, warm_up=False, timeout=600)

    def listing(self, tool: str = OURS) -> Contender:
        command: list[Word] = [self.program(tool, "unsquashfs"), "-lln", self.image]
        return self.contender(tool, command, same_listing(self.space, self.reference))

    def extract(self, tool: str = OURS) -> Contender:
        check = same_tree(self.space, self.output, self.reference, "attributes")
        command: list[Word] = [self.program(tool, "unsquashfs"), "-d", self.output, self.image]
        return self.contender(tool, command, check)

    def copy_with_cpz(self) -> Contender:
        check = same_tree(self.space, self.output, self.reference, "content")
        cpz = self.space.tools.from_crates_io(CPZ, "cpz")
        return self.contender(CPZ, [cpz, self._tree, self.output], check, self._stage_tree)

    def overwrite(self) -> Contender:
        def spoil() -> None:
            """So that doing nothing cannot pass the check."""
            for number in (0, self.shape.files // 2, self.shape.files - 1):
                (self._tree / self.shape.path(number)).write_bytes(b"stale")

        check = same_tree(self.space, self._tree, self.reference, "attributes")
        command: list[Word] = [self.space.ours("unsquashfs"), "-f", "-d", self._tree, self.image]
        return self.contender(OURS, command, check, self._stage_tree, spoil)

    def create(self) -> Contender:
        check = same_image(self.output, self.reference)
        command: list[Word] = [self.space.ours("mksquashfs"), self._tree, self.output]
        return self.contender(OURS, [*command, *self.shape.codec_flags], check, self._stage_tree)

    def sqfstar(self, tool: str = OURS) -> Contender:
        archive = self._staged("tar")
        copy = partial(shutil.copyfile, self.space.generated.archive(self.shape))
        command: list[Word] = [
            "sh",
            "-c",
            'exec "$@" < "$0"',
            archive,
            self.program(tool, "sqfstar"),
        ]
        command += [*self.shape.codec_flags, self.output]
        check = same_image(self.output, self.reference)
        return self.contender(tool, command, check, partial(self.space.stage, archive, copy))

    def edit(self) -> Contender:
        check = same_but_for_mode(self.space, self.output, self.reference, self.sample_path)
        return self.contender(OURS, self._chmod(self.output), check)

    def diff(self) -> Contender:
        edited = self._staged("edited.sqfs")
        stage = partial(self.space.stage, edited, lambda target: run(*self._chmod(target)))
        command: list[Word] = [self.space.ours("backhand"), "diff", self.image, edited]
        check = reports_only(self.space, self.sample_path)
        return replace(self.contender(OURS, command, check, stage), statuses=(1,))

    def _chmod(self, output: Path) -> list[Word]:
        edit: list[Word] = [self.space.ours("backhand"), "edit", self.image, "--output", output]
        return [*edit, "--chmod", "600", f"/{self.sample_path}"]

    @property
    def _tree(self) -> Path:
        return self._staged("tree")

    def _stage_tree(self) -> None:
        self.space.stage(self._tree, partial(self.space.unpack, self.reference))

    def _staged(self, suffix: str) -> Path:
        group = f"{self.shape.layout}-{self.shape.content}"
        return self.space.scratch[self.storage] / group / f"{self.shape.files}.{suffix}"
