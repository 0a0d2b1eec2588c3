"""The words of BENCHMARKS.md, and which rows stand under which heading."""

from dataclasses import dataclass

from .results import MIN_RUNS, SLOW_SECONDS, WARM_UP_SECONDS


@dataclass(frozen=True)
class Section:
    heading: str
    introduction: str = ""
    shows_size: bool = False
    is_in_chart: bool = True


LEGEND = f"""\
*Time* and *Memory* are ours. The figure under another tool's name is its time over ours, so 2x means
that we are twice as fast. † marks a single run, of {SLOW_SECONDS} s or more.

The trees are unpacked Debian packages: *router* has about 2,000 entries and 14 MB, *application* one
file of over 100 MB and a few others, and *distribution* about 30,000 entries and 370 MB. *Small
files* is 100,000 pieces of source code of about 1 KB."""

# By the part of a row's name before the slash.
SECTIONS = {
    "extract": Section("Extract"),
    "firmware": Section(
        "Extract firmware", "We get the whole file; the peers get it from the superblock on."
    ),
    "create": Section(
        "Create",
        "Both tools get the same flags, and *Size* is our image against theirs. Only we have"
        " `-reuse`, which here gets the image from before 20 files changed.",
        shows_size=True,
    ),
    "smallest": Section(
        "The smallest images",
        "We get `-smallest` on top of the flags that squashfs-tools gets.",
        shows_size=True,
        is_in_chart=False,
    ),
    "edit": Section(
        "Edit",
        "squashfs-tools replaces a file by unpacking and repacking, and syncs by building anew. The"
        " firmware files also hold a kernel of 4 MiB; for the disk, the peer needs gzip and dd too.",
    ),
    "layers": Section(
        "Container layers",
        "Each upper layer also replaces 200 files and whites out 100. The peers unpack the gzip"
        " layers without root, and then run squashfs-tools.",
    ),
    "inspect": Section("List, compare and search"),
    "mount": Section(
        "Mount",
        "Each run has a fresh mount, which is not timed, and *Memory* is the server's. Each of the 8"
        " processes makes 2,000 reads in the files of 1 MiB and more.",
    ),
    "python": Section(
        "Python", "Each time is that of a whole script, with the start of the interpreter."
    ),
    "million": Section(
        "A million entries",
        "Files are empty, except for `sqfscat`. A *nested* tree has 100 entries in a directory, and"
        " a *flat* one has all files in one.",
    ),
}

METHOD = f"""\
- Times are medians, taken by hyperfine. A command under {SLOW_SECONDS} s runs at least {MIN_RUNS} times, in turn with its
  peers, and one under {WARM_UP_SECONDS} s gets a warm-up first.
- Inputs are in the page cache, and outputs go to a tmpfs unless a job says *disk*. Fixtures and
  clean-up are not timed.
- Each command's first output is checked against squashfs-tools or with `sqfsdiff`: names, types,
  content, link targets, modes, owners and times. Edits are not held to times, the published crate's
  trees to no attribute, and firmware only to its regular files. An image made with `-reuse` must
  equal our cold build byte for byte. *Fails* means an error or wrong output.
- Memory is the largest resident set of any run, from GNU time, which adds about a millisecond to
  every tool's time.
- [`benches/run`](benches/README.md) takes the samples in `benches/results/`, with each command line, and
  makes this page from them. `benches/run --goals` prints percentiles, the peers' memory and our goals."""
