"""How much a command keeps in temporary files. Those may have no name, so /proc is watched."""

import stat
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from .system import BenchError, Word

POLL_SECONDS = 0.002

FileId = tuple[int, int]


def peak_bytes(command: Sequence[Word], piped_in: Path, output: Path) -> int:
    """Runs `command` once. Every regular file that it has open counts, but for its `output`."""
    quiet = subprocess.DEVNULL
    moments = []
    with (
        subprocess.Popen(["cat", piped_in], stdout=subprocess.PIPE) as cat,
        subprocess.Popen(command, stdin=cat.stdout, stdout=quiet, stderr=quiet) as process,
    ):
        while process.poll() is None:
            moments.append(_open_files(process.pid))
            time.sleep(POLL_SECONDS)
    if process.returncode != 0:
        raise BenchError(f"{command[0]} ended with status {process.returncode}")
    # The output too may have been nameless until the end.
    written = output.stat()
    for files in moments:
        files.pop((written.st_dev, written.st_ino), None)
    return max((sum(files.values()) for files in moments), default=0)


def _open_files(pid: int) -> dict[FileId, int]:
    try:
        found = [descriptor.stat() for descriptor in Path(f"/proc/{pid}/fd").iterdir()]
    except OSError:
        # A file was closed meanwhile. The next look comes soon.
        return {}
    return {(it.st_dev, it.st_ino): it.st_blocks * 512 for it in found if stat.S_ISREG(it.st_mode)}
