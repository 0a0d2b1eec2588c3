"""BENCHMARKS.md and its chart, as a function of the stored samples alone."""

from collections.abc import Sequence
from pathlib import Path

from . import chart, results, tables
from .generated import MILLION
from .goals import judge
from .results import RowResult
from .system import BenchError, write_whole
from .tools import CPZ

RESULTS = Path("benches/results")
CHART = RESULTS / "chart.svg"
MARKDOWN = Path("BENCHMARKS.md")

SECTIONS = {
    "extract": (
        "Extract",
        "The trees are unpacked Debian packages: *router* has about 2,000 entries and 14 MB,"
        " *application* one file of over 100 MB and a few others, *distribution* about 30,000"
        " entries and 370 MB. *Small files* is 100,000 pieces of source code of about 1 KB. The"
        " detection row compares no flags with `-o 0 --kind le_v4_0` (*told*).",
    ),
    "firmware": (
        "Firmware",
        "We get the whole firmware file; the peers get it from the superblock on. Only regular"
        " files are compared, since 7zz leaves out devices and some links, and a peer has to agree"
        " with ours.",
    ),
    "create": ("Create", "Both tools get the same flags."),
    "edit": (
        "Edit",
        "squashfs-tools replaces a file by unpacking and repacking, and syncs by building anew.",
    ),
    "wrappers": (
        "Edit within wrappers",
        "Each file also holds a kernel of 4 MiB. *Bare* is our edit of the filesystem alone. Around"
        " squashfs-tools, the disk takes gunzip, dd and gzip, and the ISO takes xorriso.",
    ),
    "layers": (
        "Container layers",
        "Five gzip layers hold the distribution tree, and each upper one also replaces 200 files and"
        " whites out 100. We apply them to an empty image. The peers unpack them into a tmpfs and run"
        " squashfs-tools: *umoci* in its rootless mode, and *tar* with one pass over the whiteouts"
        " at the end. No command needs root.",
    ),
    "inspect": ("List, diff and scan", ""),
    "mount": (
        "Mount",
        "Each run has a fresh mount, and neither mounting nor unmounting is timed. Memory is the"
        " server's. The kernel's own driver runs only if the benchmark runs as root. Each of the 8"
        " processes makes 2,000 reads in the files of 1 MiB and more.",
    ),
    "million": ("A million entries", "Files are empty, except for `sqfscat`."),
    "scale": (
        "Scale",
        "Nested trees have 100 entries in a directory; flat ones have all files in one. Empty files"
        " use gzip, and those that share 100 MB use lz4. *overwrite* is `unsquashfs -f` over the"
        " extracted tree, *edit* one `--chmod`, *diff* an image against that edit, and `sqfstar` gets"
        " the names in descending order. A cell is the median (5th to 95th percentile). Growth is"
        " the factor in time per tenfold step, and the goal is at most 12x in each."
        " `benches/run --every-million` fills the cells that are *not run*.",
    ),
    "threads": (
        "Threads",
        "The serial share is Amdahl's law solved from the times on 1 and 2 threads, so it is an"
        " upper bound: it includes contention in the kernel and between the cores. Threads beyond"
        " the machine's cores show only their overhead.",
    ),
}

METHOD = """\
- hyperfine times each run. Inputs are in the page cache and outputs go to a tmpfs, unless a row
  says *disk*. Fixtures and clean-up are outside the timed part.
- The first run of a command is a warm-up, and its output is compared with a reference: a tree or
  listing with that of squashfs-tools, an image through `sqfsdiff`. That covers names, types,
  content, link targets, modes, owners and times. Edits are not held to times, nor the published
  crate's and `cpz`'s trees to any attribute.
- The order of the tools rotates between rounds. Rounds go on until the row's time budget is used,
  and we get at least 3. A peer drops out when it has used the budget by itself.
- † marks samples without a warm-up: a peer that takes 20 s or more, and jobs on a million files.
- A speed-up is the peer's median over ours, from the same run of the row. A peer that fails or
  gives wrong output gets no ratio.
- Peak memory is the largest resident set of any timed run, from GNU time. Starting through it adds
  about a millisecond to every tool's time."""


def write(root: Path) -> None:
    for path, text in _files(root).items():
        write_whole(root / path, text)


def check(root: Path) -> None:
    stale = [
        str(path)
        for path, text in _files(root).items()
        if not (root / path).is_file() or (root / path).read_bytes() != text.encode()
    ]
    if stale:
        raise BenchError(
            f"not what the samples give: {', '.join(stale)}; run `benches/run --report`"
        )


def _files(root: Path) -> dict[Path, str]:
    rows = results.load(root / RESULTS)
    if not rows:
        raise BenchError(f"there are no samples in {RESULTS}; run `benches/run`")
    unknown = {row.section for row in rows} - SECTIONS.keys()
    if unknown:
        raise BenchError(f"{RESULTS} has rows of no known section: {', '.join(sorted(unknown))}")
    rows.sort(key=lambda row: list(SECTIONS).index(row.section))
    return {MARKDOWN: _markdown(rows), CHART: chart.render(rows)}


def _markdown(rows: Sequence[RowResult]) -> str:
    outcomes = [judge(row, goal).met for row in rows for goal in row.goals]
    tally = f"Goals: {outcomes.count(True)} met, {outcomes.count(False)} missed"
    if None in outcomes:
        tally += f", {outcomes.count(None)} not comparable"
    blocks = [
        "# Benchmarks",
        f"`benches/run` takes the samples in `{RESULTS}/`, with the command line of each, and"
        " `benches/run --report` makes this page from them. See [benches/README.md](benches/README.md).",
        f"![Speed of backhand as a multiple of the fastest peer]({CHART})",
        tally + ".",
    ]
    for section, (heading, introduction) in SECTIONS.items():
        if body := _section(section, rows):
            blocks += [f"## {heading}", introduction, *body]
    blocks += ["## Method", METHOD, _setup(rows)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(section: str, everything: Sequence[RowResult]) -> list[str]:
    rows = [row for row in everything if row.section == section]
    series = [row for row in everything if row.section == "scale"]
    if section == "million":
        largest = [row for row in series if any(goal.variant for goal in row.goals)]
        blocks = [tables.timings(largest, MILLION)] if largest else []
        blocks += [tables.timings(rows)] if rows else []
        return [*blocks, tables.goals([*largest, *rows])] if blocks else []
    if not rows:
        return []
    if section == "scale":
        return [tables.scaling(rows), *_beside_cpz(rows)]
    if section == "threads":
        return [tables.serial_shares(rows), tables.timings(rows)]
    return [tables.timings(rows), tables.goals(rows)]


def _beside_cpz(series: Sequence[RowResult]) -> list[str]:
    rows = [row.where_peer_ran(CPZ) for row in series]
    rows = [row for row in rows if row.samples]
    mark = "`cpz` copies the same tree in parallel, which makes it the mark for creating files."
    return [mark, tables.timings(rows)] if rows else []


def _setup(rows: Sequence[RowResult]) -> str:
    runs = sorted({(row.machine, row.date) for row in rows})
    versions = sorted({(s.tool, s.version) for row in rows for s in row.samples})
    lines = [[f"Machine, {date}", tables.escape(machine)] for machine, date in runs]
    return tables.table(["Setup", ""], [*lines, *versions])
