"""The command line of `benches/run`."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import machine, report, results, runner, summary
from .job import Row
from .rows import catalogue
from .system import REPOSITORY, BenchError, log
from .tables import printable
from .tools import build_ours, name_of_checkout, name_of_prebuilt
from .workspace import Workspace

CACHE_VARIABLE = "BACKHAND_BENCH_CACHE"


def main(arguments: Sequence[str], root: Path = REPOSITORY) -> int:
    """`root` is where the samples and the report lie."""
    options = _parser().parse_args(arguments)
    try:
        if options.report:
            report.write(root)
        elif options.check:
            report.check(root)
        elif options.goals:
            _print_stored(root, options.only)
        else:
            _benchmark(options, root)
    except (BenchError, OSError) as error:
        log(f"benches/run: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="benches/run", description="Times our tools beside their peers and stores the samples."
    )
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--report", action="store_true", help="write BENCHMARKS.md and its chart from the samples")
    mode("--check", action="store_true", help="fail if they are stale, or the samples fall short")
    mode("--goals", action="store_true", help="print the stored rows with percentiles and goals")
    mode("--list", action="store_true", help="print the names of the rows")
    mode(
        "--prepare", action="store_true", help="install the peers and fill the cache; time nothing"
    )
    mode("--ours-only", action="store_true", help="print figures for our tools; store nothing")
    mode("--resume", action="store_true", help="pass over the rows that are stored from this build")
    option = parser.add_argument
    option("--only", metavar="REGEX", type=_regex, default="", help="the rows whose names match")
    option(
        "--image",
        metavar="FILE",
        type=_path,
        nargs="+",
        action="extend",
        default=[],
        help="add a row that extracts this image or firmware file",
    )
    option("--bin", metavar="DIR", type=_path, help="use these binaries instead of building ours")
    option(
        "--budget", metavar="SECONDS", type=float, default=3, help="of a row's rounds (default 3)"
    )
    option(
        "--cache",
        metavar="DIR",
        type=_path,
        default=os.environ.get(CACHE_VARIABLE) or "~/.cache/backhand-bench",
        help=f"for peers, fixtures and disk rows (default ${CACHE_VARIABLE} or ~/.cache/backhand-bench)",
    )
    option("--tmpfs", metavar="DIR", type=_path, default="/dev/shm", help="(default /dev/shm)")
    return parser


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error


def _print_stored(root: Path, wanted: re.Pattern[str]) -> None:
    for row in results.load(root / report.RESULTS):
        if wanted.search(row.name):
            print(printable(row.name), *summary.lines(row), sep="\n")


def _chosen_rows(space: Workspace, options: argparse.Namespace) -> list[Row]:
    images = [] if options.prepare else options.image
    rows = [r for r in catalogue(space, images) if options.only.search(r.name)]
    if not rows:
        raise BenchError(f"no row matches {options.only.pattern!r}; --list names them")
    return rows


def _check_inputs(options: argparse.Namespace) -> None:
    for image in options.image:
        if not image.is_file():
            raise BenchError(f"{image} is not a file")
        if sum(other.name == image.name for other in options.image) > 1:
            raise BenchError(f"two images are called {image.name}, and a row is known by that name")
    if options.bin and not options.bin.is_dir():
        raise BenchError(f"{options.bin} is not a directory")


def _benchmark(options: argparse.Namespace, root: Path) -> None:
    _check_inputs(options)
    space = Workspace(options.cache, options.tmpfs, options.bin or REPOSITORY / "target/release")
    rows = _chosen_rows(space, options)
    if options.list:
        print("\n".join(row.name for row in rows))
        return
    if machine.filesystem_type(options.tmpfs) != "tmpfs":
        raise BenchError(f"{options.tmpfs} is not on a tmpfs; name one with --tmpfs")
    if not options.bin and not options.prepare:
        space.tools = replace(space.tools, ours=build_ours())
    # Listings and the modes of fixtures must not depend on who runs this.
    os.environ["TZ"] = "UTC"
    os.environ.pop("SOURCE_DATE_EPOCH", None)
    os.umask(0o022)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    space.open()
    try:
        space.tools.install_judges()
        if options.prepare:
            runner.prepare_rows(rows)
        else:
            _time_rows(space, rows, options, root / report.RESULTS)
    finally:
        space.close()


def _time_rows(
    space: Workspace, rows: Sequence[Row], options: argparse.Namespace, store: Path
) -> None:
    build = name_of_prebuilt(options.bin) if options.bin else name_of_checkout()
    if options.ours_only:
        runner.run_rows(space, rows, build, options.budget, None)
        return
    due = runner.not_yet_stored(rows, build, store) if options.resume else rows
    runner.run_rows(space, due, build, options.budget, store)
    if not options.only.pattern:
        results.keep_only(store, [row.name for row in rows])
