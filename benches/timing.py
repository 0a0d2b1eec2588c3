"""One timed run of one command."""

import json
import os
import shlex
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .system import BenchError, Word


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    status: int
    stderr: str


def time_once(command: Sequence[Word], stdout: Path, timeout: float) -> Run | None:
    """Returns None if the command had to be stopped. Works in the directory of `stdout`."""
    export, peak, stderr = (stdout.with_name(name) for name in ("run.json", "peak", "stderr"))
    # A child's peak starts from the size of the process that forked it, so the small GNU time
    # has to be the parent: Python or hyperfine would add their own megabytes.
    timed = ["time", "--quiet", "--format=%M", f"--output={peak}", *map(str, command)]
    hyperfine = ["hyperfine", "--shell=none", "--runs=1", "--style=none", "--ignore-failure"]
    hyperfine += ["--output=inherit", f"--export-json={export}", shlex.join(timed)]
    export.unlink(missing_ok=True)
    with stdout.open("wb") as out, stderr.open("wb") as err:
        process = subprocess.Popen(hyperfine, stdout=out, stderr=err, start_new_session=True)
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    messages = stderr.read_text(errors="replace").strip()[-2000:]
    if process.returncode != 0:
        raise BenchError(f"hyperfine ended with status {process.returncode}: {messages}")
    result = json.loads(export.read_text())["results"][0]
    return Run(result["times"][0], int(peak.read_text()) * 1024, result["exit_codes"][0], messages)
