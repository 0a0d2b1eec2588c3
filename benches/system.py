"""Running programs and keeping files, for everything that is not timed."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent

Word = str | Path


class BenchError(Exception):
    """A problem that is reported in one message, without a traceback."""


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(
    *command: Word, cwd: Path | None = None, stdin: bytes = b"", statuses: tuple[int, ...] = (0,)
) -> bytes:
    """Returns the standard output of a command that has to succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, input=stdin, capture_output=True, check=False)
    if done.returncode not in statuses:
        detail = done.stderr.decode(errors="replace").strip()[-2000:]
        raise BenchError(f"`{shlex.join(words)}` ended with status {done.returncode}: {detail}")
    return done.stdout


def remove(path: Path) -> None:
    """Removes a file or a tree, if it is there."""
    if not path.is_dir() or path.is_symlink():
        path.unlink(missing_ok=True)
        return
    try:
        run("rm", "-rf", "--", path)
    except BenchError:
        # Firmware has directories that their owner may not write.
        run("chmod", "-R", "u+rwX", "--", path)
        shutil.rmtree(path)


def cached(path: Path, build: Callable[[Path], object]) -> Path:
    """Builds `path` unless it exists. An interrupted build never passes for a whole one."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        remove(partial)
        build(partial)
        partial.rename(path)
    return path


def write_whole(path: Path, text: str) -> None:
    """Replaces a text file in one step."""
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
