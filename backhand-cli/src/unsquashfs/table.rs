//! The options of `unsquashfs` and `sqfscat`.

use crate::flags::{Flag, Section, Table, Takes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    AllTime,
    Cat,
    Dest,
    ExcludeFile,
    ExcludeList,
    Excludes,
    ExtractFile,
    Follow,
    Force,
    FullPrecision,
    IgnoreErrors,
    Info,
    Kind,
    Limit,
    List,
    ListConcise,
    ListLong,
    ListLongConcise,
    ListNumeric,
    LongInfo,
    MaxDepth,
    Memory,
    MemoryPercent,
    MkfsTime,
    MustResolve,
    NoEffect,
    NoExitCode,
    NoLimits,
    NoProgress,
    NoWildcards,
    NoXattrs,
    Offset,
    Select,
    Percentage,
    Processors,
    PseudoFile,
    Quiet,
    Regex,
    Stat,
    StrictErrors,
    UserXattrs,
    Utc,
    Xattrs,
    XattrsExclude,
    XattrsInclude,
}

pub static UNSQUASHFS: Table<Id> = Table {
    name: "unsquashfs",
    about: "Extract or list a SquashFS image of any version, also inside a firmware file",
    usage: "[OPTIONS] IMAGE [PATH...]",
    sections: &[
        Section::new("extraction", "Extracting", EXTRACTION),
        Section::new("filter", "Choosing paths", FILTER),
        Section::new("information", "Listing", INFORMATION),
        Section::new("xattrs", "Extended attributes", XATTRS),
        Section::new("image", "Reading the image", IMAGE),
        Section::new("runtime", "Running", RUNTIME),
        ENVIRONMENT,
        Section::text(
            "exit",
            "Exit status",
            "0  Everything was extracted or listed.\n\
             1  An error stopped the work: a damaged image, a full disk, a bad option.\n\
             2  The work went on, but something was left out, such as a device.",
        ),
        DECOMPRESSORS,
    ],
};

pub static SQFSCAT: Table<Id> = Table {
    name: "sqfscat",
    about: "Print files from a SquashFS image of any version, also inside a firmware file",
    usage: "[OPTIONS] IMAGE PATH...",
    sections: &[
        Section::new("filter", "Choosing paths", &[NO_WILDCARDS, REGEX]),
        Section::new("image", "Reading the image", IMAGE),
        Section::new(
            "runtime",
            "Running",
            &[PROCESSORS, IGNORE, STRICT, NO_EXIT_CODE, MEMORY, MEMORY_PERCENT, QUEUES],
        ),
        ENVIRONMENT,
        Section::text(
            "exit",
            "Exit status",
            "0  Every file was printed.\n\
             1  An error stopped the work: a damaged image, a full disk, a bad option.\n\
             2  A path led to no regular file; the others were printed.",
        ),
        DECOMPRESSORS,
    ],
};

#[rustfmt::skip]
const EXTRACTION: &[Flag<Id>] = &[
    Flag::new(Id::Dest, &["dest", "d"], &["DIR"], "Extract into DIR, which listings also start each path with (default squashfs-root)"),
    Flag::new(Id::Force, &["force", "f"], &[], "Replace files that exist, and merge into directories that do"),
    Flag::new(Id::AllTime, &["all-time", "all"], &["TIME"], "Give every entry this time: seconds since 1970, or a date"),
    Flag::new(Id::Cat, &["cat"], &[], "Print the content of each PATH instead, as sqfscat does"),
    Flag::new(Id::PseudoFile, &["pseudo-file", "pf"], &["FILE"], "Write a pseudo file for 'mksquashfs -pf' instead; - is standard output"),
];

#[rustfmt::skip]
const FILTER: &[Flag<Id>] = &[
    Flag::new(Id::ExtractFile, &["extract-file", "ef", "e"], &["FILE"], "Take more PATHs from FILE, one a line"),
    Flag::new(Id::Excludes, &["excludes"], &[], "Leave out the PATHs after IMAGE instead of choosing them"),
    Flag::list(Id::ExcludeList, &["exclude-list", "ex"], Takes::UntilSemicolon("PATH"), "Leave out these paths; one that starts with '... ' matches at any depth"),
    Flag::new(Id::ExcludeFile, &["exclude-file", "excf", "exc"], &["FILE"], "Leave out the paths in FILE, one a line"),
    Flag::new(Id::MaxDepth, &["max-depth", "max"], &["LEVELS"], "Go no more than LEVELS below the root"),
    NO_WILDCARDS,
    REGEX,
    Flag::new(Id::Follow, &["follow-symlinks", "follow", "L"], &[], "Resolve the links in each PATH, and take them and their targets along. Turns wildcards off"),
    Flag::new(Id::MustResolve, &["match", "missing-symlinks", "missing"], &[], "As -follow-symlinks, and stop if a PATH leads nowhere"),
];

#[rustfmt::skip]
const INFORMATION: &[Flag<Id>] = &[
    Flag::new(Id::List, &["ls", "l"], &[], "List the paths, and extract nothing"),
    Flag::new(Id::ListLong, &["lls", "ll"], &[], "As -ls, with mode, owner, size and time"),
    Flag::new(Id::ListNumeric, &["llnumeric", "lln"], &[], "As -lls, with owners as numbers"),
    Flag::new(Id::ListConcise, &["lc"], &[], "As -ls, without directories that hold something"),
    Flag::new(Id::ListLongConcise, &["llc"], &[], "As -lls, without directories that hold something"),
    Flag::new(Id::Info, &["info", "i"], &[], "List the paths while extracting"),
    Flag::new(Id::LongInfo, &["linfo", "li"], &[], "As -info, in the form of -lls"),
    Flag::new(Id::FullPrecision, &["full-precision", "full"], &[], "Show seconds in long listings"),
    Flag::new(Id::Utc, &["UTC"], &[], "Show times in UTC, not the local zone"),
    Flag::new(Id::Stat, &["stat", "s"], &[], "Describe the superblock"),
    Flag::new(Id::MkfsTime, &["mkfs-time", "fstime"], &[], "Print when the image was made, in seconds since 1970"),
];

#[rustfmt::skip]
const XATTRS: &[Flag<Id>] = &[
    Flag::new(Id::Xattrs, &["xattrs", "x"], &[], "Restore xattrs (the default)"),
    Flag::new(Id::NoXattrs, &["no-xattrs", "no"], &[], "Restore none"),
    Flag::new(Id::UserXattrs, &["user-xattrs", "u"], &[], "Restore only those in the user. namespace"),
    Flag::new(Id::XattrsInclude, &["xattrs-include"], &["REGEX"], "Restore only those whose name matches"),
    Flag::new(Id::XattrsExclude, &["xattrs-exclude"], &["REGEX"], "Leave out those whose name matches"),
];

#[rustfmt::skip]
const IMAGE: &[Flag<Id>] = &[
    Flag::new(Id::Offset, &["offset", "o"], &["BYTES"], "Use the filesystem at exactly this offset (4096, 0x1000, 4K) instead of searching"),
    Flag::new(Id::Select, &["select"], &["NAME"], "Use the filesystem in the partition, volume or member of this name"),
    Flag::new(Id::Kind, &["kind"], &["KIND"], "Insist on a dialect, such as le_v4_0 or be_v3_0_lzma0, instead of detecting it"),
    Flag::new(Id::NoEffect, &["le", "be"], &[], "No effect: the byte order is detected"),
    Flag::new(Id::Limit, &["limit"], &["NAME=VALUE"], "Set max-depth, max-entries, max-metadata or max-output, as in max-output=4G"),
    Flag::new(Id::NoLimits, &["no-limits"], &[], "Lift the limits that -limit does not set, for an image that you trust"),
];

#[rustfmt::skip]
const RUNTIME: &[Flag<Id>] = &[
    PROCESSORS,
    Flag::new(Id::Quiet, &["quiet", "q"], &[], "Print no summary"),
    Flag::new(Id::NoProgress, &["no-progress", "n"], &[], "Show no progress bar"),
    Flag::new(Id::Percentage, &["percentage"], &[], "Print progress as one percentage a line"),
    IGNORE,
    STRICT,
    NO_EXIT_CODE,
    MEMORY,
    MEMORY_PERCENT,
    QUEUES,
];

const NO_WILDCARDS: Flag<Id> =
    Flag::new(Id::NoWildcards, &["no-wildcards", "no-wild"], &[], "Take paths literally");
const REGEX: Flag<Id> = Flag::new(
    Id::Regex,
    &["regex", "r"],
    &[],
    "Take each part of a path as a POSIX regular expression, not a shell wildcard",
);
const PROCESSORS: Flag<Id> = Flag::new(
    Id::Processors,
    &["processors", "p"],
    &["COUNT"],
    "Use COUNT threads (default: one for each processor)",
);
const IGNORE: Flag<Id> = Flag::new(
    Id::IgnoreErrors,
    &["ignore-errors", "ig"],
    &[],
    "Go on past damaged or unwritable entries and an image that is cut short, and name each loss",
);
const STRICT: Flag<Id> =
    Flag::new(Id::StrictErrors, &["strict-errors", "st"], &[], "Stop at any error");
const NO_EXIT_CODE: Flag<Id> =
    Flag::new(Id::NoExitCode, &["no-exit-code", "no-exit"], &[], "Exit with 0 in place of 2");
const MEMORY: Flag<Id> =
    Flag::new(Id::Memory, &["mem"], &["SIZE"], "No effect: the caches are small and fixed");
const MEMORY_PERCENT: Flag<Id> =
    Flag::new(Id::MemoryPercent, &["mem-percent"], &["PERCENT"], "No effect, like -mem");
const QUEUES: Flag<Id> =
    Flag::new(Id::Memory, &["data-queue", "da", "frag-queue", "fr"], &["MEGABYTES"], "");

const ENVIRONMENT: Section<Id> = Section::text(
    "environment",
    "Environment",
    "RUST_LOG      What to log on standard error, such as debug.\n\
     SQFS_CMDLINE  A directory; each command line is added to sqfs_cmdline in it.\n\
     TMPDIR        Where an image from a pipe is kept while it is read.\n\
     TZ            The time zone of listings.",
);
const DECOMPRESSORS: Section<Id> =
    Section::text("decompressors", "Decompressors", "gzip\nlzma\nlzo\nlz4\nxz\nzstd");
