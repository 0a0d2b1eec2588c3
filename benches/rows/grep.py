"""Searching content in place, beside extracting it first."""

from functools import partial
from pathlib import Path

from .. import digest
from ..checks import equal, remembered
from ..job import MIB, Contender, Job, Row
from ..results import OURS, Goal
from ..software import describe
from ..system import Word, remove, run
from ..tools import SQUASHFS_TOOLS
from ..workspace import Workspace

WORKLOAD = ("distribution", "zstd")
PATTERN = "passw(or)?d"
EXTRACT_AND_GREP = '"$0" -q -n -d "$1" "$2" && cd "$1" && LC_ALL=C grep -rnE "$3" .'


def rows(space: Workspace) -> list[Row]:
    return [Row("inspect/grep", partial(_grep, space))]


def _grep(space: Workspace) -> Job:
    image = space.software.image(*WORKLOAD)

    def peers(tree: Path) -> list[Word]:
        return ["sh", "-c", EXTRACT_AND_GREP, space.theirs("unsquashfs"), tree, image, PATTERN]

    def reference() -> str:
        tree = space.scratch["tmpfs"] / "reference"
        found = run(*peers(tree))
        remove(tree)
        return _digest(found)

    expected = remembered(space, image, f"grep {PATTERN}", reference)
    check = equal(lambda: _digest(space.stdout.read_bytes()), expected, "the output")
    contenders = [
        Contender(OURS, [space.ours("backhand"), "grep", "-n", PATTERN, image], check),
        Contender(SQUASHFS_TOOLS, peers(space.output), check),
    ]
    goals = [Goal("speedup", 3), Goal("peak", 48 * MIB)]
    title = f"grep {describe(*WORKLOAD)}, against extract and grep"
    return Job(title, contenders, goals, space.output)


def _digest(output: bytes) -> str:
    """GNU grep takes files in the order of their directory, and begins each path with a dot."""
    lines = sorted(line.removeprefix(b".") for line in output.split(b"\n"))
    return digest.of_bytes(b"\n".join(lines))
