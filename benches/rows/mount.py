"""Programs that read a fresh mount."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import digest
from ..checks import equal
from ..job import MIB, Check, Contender, Job, Row
from ..results import OURS, Goal
from ..software import describe, regular_files
from ..system import REPOSITORY, BenchError, Word, cached, run
from ..tools import KERNEL, SQUASHFUSE
from ..workspace import Workspace

PEAK = Goal("peak", 96 * MIB)
READY_SECONDS = 20


def rows(space: Workspace) -> list[Row]:
    return [
        Row("mount/find", partial(_find, space)),
        Row("mount/tar", partial(_tar, space)),
        Row("mount/read", partial(_read, space)),
        Row("mount/random-zstd", partial(_random, space, "distribution", "zstd")),
    ]


@dataclass
class _Mounter:
    """Mounts anew for each run, so that the kernel has nothing of the tree in its caches."""

    command: Sequence[Word]
    point: Path
    server: subprocess.Popen[bytes] | None = None

    def mount(self) -> None:
        self.point.mkdir(exist_ok=True)
        self.server = subprocess.Popen(self.command)
        deadline = time.monotonic() + READY_SECONDS
        while not os.path.ismount(self.point):
            if self.server.poll() or time.monotonic() > deadline:
                self.server.kill()
                raise BenchError(f"{self.command[0]} did not mount")
            time.sleep(0.01)

    def unmount(self) -> int:
        """Returns the server's peak memory, or 0 for the kernel's driver."""
        assert self.server is not None
        is_serving = self.server.poll() is None
        status = Path(f"/proc/{self.server.pid}/status").read_text() if is_serving else ""
        peak = re.search(r"VmHWM:\s*(\d+)", status)
        run(*(["umount"] if os.geteuid() == 0 else ["fusermount3", "-u"]), self.point)
        self.server.wait()
        return int(peak[1]) * 1024 if peak else 0


def _point(space: Workspace) -> Path:
    return space.scratch["tmpfs"] / "mounted"


def _job(
    space: Workspace, title: str, image: Path, command: Sequence[Word], check: Check, goal: float
) -> Job:
    point = _point(space)
    mounts: dict[str, Sequence[Word]] = {
        OURS: [space.ours("backhand"), "mount", "--foreground", image, point],
        SQUASHFUSE: [space.tools.squashfuse(), "-f", image, point],
    }
    if os.geteuid() == 0:
        mounts[KERNEL] = ["mount", "-t", "squashfs", "-o", "loop,ro", image, point]
    mounters = {tool: _Mounter(words, point) for tool, words in mounts.items()}
    contenders = [
        Contender(tool, command, check, prepare=mounter.mount, finish=mounter.unmount)
        for tool, mounter in mounters.items()
    ]
    return Job(title, contenders, [Goal("speedup", goal, against=SQUASHFUSE), PEAK])


def _prints_as_for(space: Workspace, command: Sequence[Word]) -> Check:
    """The output must be that of `command`, which reads the tree that the image was made from."""

    def check() -> None:
        equal(lambda: space.stdout.read_text(), run(*command).decode(), "the output")()

    return check


def _find(space: Workspace) -> Job:
    workload = ("small-files", "gzip")
    tree, point = space.software.tree(workload[0]), _point(space)

    def files(listing: bytes, top: Path) -> str:
        """Mode, size and path. The other columns are each filesystem's own."""
        lines = [line.replace(bytes(top), b"").split() for line in listing.splitlines()]
        kept = sorted(b" ".join([it[2], it[6], it[-1]]) for it in lines if it[2].startswith(b"-"))
        return digest.of_bytes(b"\n".join(kept))

    def check() -> None:
        expected = files(run("find", tree, "-ls"), tree)
        equal(lambda: files(space.stdout.read_bytes(), point), expected, "the listing")()

    title = f"find -ls, {describe(*workload)}"
    return _job(space, title, space.software.image(*workload), ["find", point, "-ls"], check, 3)


def _tar(space: Workspace) -> Job:
    workload = ("distribution", "zstd")

    def command(top: Path) -> list[Word]:
        # To /dev/null, tar would not read the files.
        script = 'tar --sort=name --numeric-owner -cf - -C "$0" . | cksum'
        return ["bash", "-o", "pipefail", "-c", script, top]

    check = _prints_as_for(space, command(space.software.tree(workload[0])))
    title = f"tar, {describe(*workload)}"
    return _job(space, title, space.software.image(*workload), command(_point(space)), check, 2)


def _read(space: Workspace) -> Job:
    workload = ("application", "gzip")

    def command(top: Path) -> list[Word]:
        script = 'cd "$0" && find . -type f -print0 | sort -z | xargs -0 cksum'
        return ["bash", "-o", "pipefail", "-c", script, top]

    check = _prints_as_for(space, command(space.software.tree(workload[0])))
    title = f"read {describe(*workload)}"
    return _job(space, title, space.software.image(*workload), command(_point(space)), check, 2)


def _random(space: Workspace, tree: str, codec: str) -> Job:
    source = space.software.tree(tree)

    def list_large_files(target: Path) -> None:
        sizes = {str(it.relative_to(source)): it.stat().st_size for it in regular_files(source)}
        target.write_text(json.dumps({name: size for name, size in sizes.items() if size >= MIB}))

    sizes = cached(space.cache / "listings" / f"{tree}.json", list_large_files)

    def command(top: Path) -> list[Word]:
        return [sys.executable, REPOSITORY / "benches" / "random_reads.py", top, sizes]

    title = f"random 4 KiB reads, 8 processes, {describe(tree, codec)}"
    check = _prints_as_for(space, command(source))
    return _job(space, title, space.software.image(tree, codec), command(_point(space)), check, 1.5)
