"""The Python package, beside the two that read SquashFS in Python."""

from functools import partial

from .. import digest, python_readers
from ..checks import prints, remembered
from ..job import Contender, Job, Row
from ..results import Goal
from ..software import describe, regular_files
from ..system import REPOSITORY, Word
from ..workspace import Workspace

WORKLOAD = ("distribution", "zstd")
TITLES = {"list": "list the files of", "read": "read every file of"}


def rows(space: Workspace) -> list[Row]:
    return [Row(f"python/{job}", partial(_job, space, job)) for job in TITLES]


def _job(space: Workspace, job: str) -> Job:
    image = space.software.image(*WORKLOAD)

    def from_the_tree() -> str:
        paths = regular_files(space.software.tree(WORKLOAD[0]))
        files = ((it.name, it.read_bytes() if job == "read" else it.stat().st_size) for it in paths)
        return digest.of_bytes(python_readers.digest(files).encode())

    check = prints(space, remembered(space, image, f"python-{job}", from_the_tree))
    # -P keeps the script's directory, whose modules are not for the packages, out of the search.
    script: list[Word] = [space.tools.python(), "-P", REPOSITORY / "benches/python_readers.py"]
    contenders = [
        Contender(package, [*script, package, job, image], check)
        for package in python_readers.READERS
    ]
    title = f"{TITLES[job]} {describe(*WORKLOAD)}"
    return Job(title, contenders, [Goal("speedup", 5)], set_up=space.tools.install_our_package)
