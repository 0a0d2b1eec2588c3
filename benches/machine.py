"""What the samples say about the machine that they were taken on."""

import os
import platform
import re
from pathlib import Path

from .system import run


def cores() -> int:
    return len(os.sched_getaffinity(0))


def filesystem_type(path: Path) -> str:
    return run("df", "--output=fstype", path).decode().split()[-1]


def describe(disk: Path) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    kernel = ".".join(platform.release().split(".")[:2])
    return (
        f"{model[1] if model else platform.machine()}, {cores()} cores, {memory / 2**30:.0f} GiB,"
        f" Linux {kernel}, disk with {filesystem_type(disk)},"
        f" as {'an ordinary user' if os.geteuid() else 'root'}"
    )
