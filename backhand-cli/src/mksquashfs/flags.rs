//! The options of `mksquashfs` and `sqfstar`.

use crate::flags::{Flag, Section, Table, Takes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Id {
    BlockSize, Compressor, Smallest, Reuse, Declared, Kind, HelpCompressor, HelpSelected,
    PlainInodes, PlainIds, PlainData, PlainFragments, PlainXattrs, PlainAll,
    Level, Window, Strategy, Algorithm, HighCompression, Filters, Dictionary,
    Preset, Extreme, Lc, Lp, Pb,
    Tar, NoStrip, Cpio, Cpio0, KeepAsDirectory,
    Exports, NoExports, NoSparse, TailEnds, NoTailEnds, NoFragments, NoDuplicates, NoHardLinks,
    MkfsTime, InodeTime, RootTime, Repro, ReproTime,
    AllRoot, RootMode, RootUid, RootGid, FileMode, DirMode, ForceUid, ForceGid, IdOffset,
    Pseudo, PseudoDir, PseudoFile, PseudoOverride,
    Sort, Exclude, ExcludeFile, Wildcards, Regex, MaxDepth, OneFileSystem, OneFileSystemX,
    NoXattrs, Xattrs, XattrsExclude, XattrsInclude, XattrsAdd,
    ExitOnError, IgnoreErrors, Quiet, Info, InfoFile, NoProgress, Progress, Percentage, Processors,
    Memory, MemoryDefault,
    Overwrite, RootBecomes,
    DefaultMode, DefaultUid, DefaultGid, IgnoreZeros, NumericOwner,
    Stream, Fix, NoPad, Offset, Select,
    /// Accepted, and without effect on the image.
    Tuning,
    /// The same, with a number after it.
    TuningNumber,
    Actions, Recover, Log,
}

pub static MKSQUASHFS: Table<Id> = Table {
    name: "mksquashfs",
    about: "Create a SquashFS image from files and directories, or append to one",
    usage: "SOURCE... IMAGE [OPTIONS] [-e EXCLUDE...]",
    sections: &[
        COMPRESSION,
        CODECS,
        SOURCES,
        LAYOUT,
        TIME,
        PERMISSIONS,
        PSEUDO,
        FILTER,
        SCAN,
        XATTRS,
        RUNTIME,
        APPEND,
        TAR,
        OUTPUT,
        PSEUDO_DEFINITIONS,
        MODES,
        ENVIRONMENT,
        EXIT,
    ],
};

pub static SQFSTAR: Table<Id> = Table {
    name: "sqfstar",
    about: "Create a SquashFS image from a tar archive on standard input",
    usage: "[OPTIONS] IMAGE [EXCLUDE...] < ARCHIVE",
    sections: &[
        COMPRESSION,
        CODECS,
        LAYOUT,
        TIME,
        PERMISSIONS,
        PSEUDO,
        FILTER,
        XATTRS,
        RUNTIME,
        Section::new("overwrite", "Existing images", FORCE),
        TAR,
        OUTPUT,
        PSEUDO_DEFINITIONS,
        MODES,
        ENVIRONMENT,
        EXIT,
    ],
};

use Id::*;

#[rustfmt::skip]
const COMPRESSION: Section<Id> = Section::new("compression", "Compression", &[
    Flag::new(BlockSize, &["b"], &["SIZE"], "Block size: a power of two from 4K to 1M (default 128K)"),
    Flag::new(Compressor, &["comp"], &["NAME"], "Compressor: gzip (default), lzma, lzo, lz4, xz or zstd"),
    Flag::new(Smallest, &["smallest"], &[], "Take about six times as long for an image that is a few percent smaller"),
    Flag::new(Reuse, &["reuse"], &["OLD"], "Copy the blocks that an earlier image has already, instead of compressing them; OLD may be IMAGE, or missing"),
    Flag::new(PlainInodes, &["noI", "noInodeCompression"], &[], "Store inodes, directories and ids uncompressed"),
    Flag::new(PlainIds, &["noId", "noIdTableCompression"], &[], "Store the ids uncompressed"),
    Flag::new(PlainData, &["noD", "noDataCompression"], &[], "Store data blocks uncompressed"),
    Flag::new(PlainFragments, &["noF", "noFragmentCompression"], &[], "Store fragments uncompressed"),
    Flag::new(PlainXattrs, &["noX", "noXattrCompression"], &[], "Store xattrs uncompressed"),
    Flag::new(PlainAll, &["no-compression"], &[], "Store everything uncompressed"),
    Flag::new(HelpCompressor, &["help-comp"], &["NAME"], "Show the options of a compressor, or of 'all'; 'list' gives the names"),
    Flag::new(HelpSelected, &["Xhelp"], &[], "Show the options of the chosen compressor"),
]);

/// An `-X` option, with what `-help-comp` shows of it.
pub struct CodecFlag {
    /// The names of the compressors that take it.
    pub takers: &'static [&'static str],
    /// Without the takers, which the general help puts in front.
    pub help: &'static str,
}

macro_rules! codec_flags {
    ($($id:ident, $names:expr, $values:expr, [$first:literal $(, $more:literal)*], $help:literal;)*) => {
        pub const CODECS: Section<Id> = Section::new("compressors", "Compressor options", &[
            $(Flag::new($id, $names, $values, concat!($first, $(", ", $more,)* ": ", $help))),*
        ]);
        /// In the order of [`CODECS`].
        pub const CODEC_FLAGS: &[CodecFlag] =
            &[$(CodecFlag { takers: &[$first $(, $more)*], help: $help }),*];
    };
}

codec_flags! {
    Level, &["Xcompression-level"], &["LEVEL"], ["gzip", "lzo", "zstd"], "1 to 9 (default 9 for gzip, 8 for lzo); for zstd up to 22, or negative for speed (default 15)";
    Window, &["Xwindow-size"], &["BITS"], ["gzip"], "8 to 15 (default)";
    Strategy, &["Xstrategy"], &["LIST"], ["gzip"], "keep the best of default, filtered, huffman_only, run_length_encoded, fixed";
    Algorithm, &["Xalgorithm"], &["NAME"], ["lzo"], "lzo1x_1, lzo1x_1_11, lzo1x_1_12, lzo1x_1_15 or lzo1x_999 (default)";
    HighCompression, &["Xhc"], &[], ["lz4"], "compress more, slowly";
    Filters, &["Xbcj"], &["LIST"], ["xz"], "give each block the filter that suits it, or none: x86, arm, armthumb, arm64, powerpc, sparc, ia64, riscv";
    Dictionary, &["Xdict-size"], &["SIZE"], ["xz", "lzma"], "a size, or a share of the block such as 50% (default 100%)";
    Preset, &["Xpreset"], &["LEVEL"], ["xz", "lzma"], "the effort, 0 to 9 (default 6)";
    Extreme, &["Xe", "Xextreme"], &[], ["xz", "lzma"], "search longer";
    Lc, &["Xlc"], &["BITS"], ["xz", "lzma"], "literal context bits (default 3)";
    Lp, &["Xlp"], &["BITS"], ["xz", "lzma"], "literal position bits (default 0)";
    Pb, &["Xpb"], &["BITS"], ["xz", "lzma"], "position bits (default 2)";
}

#[rustfmt::skip]
const SOURCES: Section<Id> = Section::new("sources", "Sources", &[
    Flag::new(KeepAsDirectory, &["keep-as-directory"], &[], "Put a lone source directory into the root instead of making it the root"),
    Flag::new(NoStrip, &["no-strip", "tarstyle"], &[], "Keep the directories that lead to each source"),
    Flag::new(Cpio, &["cpiostyle"], &[], "Take exactly the paths on standard input, one a line; SOURCE is -"),
    Flag::new(Cpio0, &["cpiostyle0"], &[], "The same, with a NUL after each path"),
    Flag::new(Tar, &["tar"], &[], "Take a tar archive on standard input; SOURCE is -"),
]);

#[rustfmt::skip]
const LAYOUT: Section<Id> = Section::new("build", "Layout", &[
    Flag::new(Kind, &["kind"], &["KIND"], "Write a dialect, such as be_v4_0 or le_v3_0_lzma0 (default le_v4_0)"),
    Flag::new(Declared, &["declared-comp"], &["NAME"], "Name this compressor in the superblock, whatever -comp is, as some vendors do"),
    Flag::new(Exports, &["exports"], &[], "Add the table that NFS needs (default, except in sqfstar)"),
    Flag::new(NoExports, &["no-exports"], &[], "Leave that table out"),
    Flag::new(TailEnds, &["tailends", "always-use-fragments"], &[], "Pack the ends of large files into fragments too (default for tar archives)"),
    Flag::new(NoTailEnds, &["no-tailends"], &[], "Pack only files smaller than a block"),
    Flag::new(NoFragments, &["no-fragments"], &[], "Pack nothing into fragments"),
    Flag::new(NoSparse, &["no-sparse"], &[], "Store blocks of zeros as data, not as holes"),
    Flag::new(NoDuplicates, &["no-duplicates"], &[], "Store equal files separately"),
    Flag::new(NoHardLinks, &["no-hardlinks"], &[], "Give each name an inode of its own"),
]);

#[rustfmt::skip]
const TIME: Section<Id> = Section {
    text: "TIME is seconds since 1970, anything that 'date' understands, or 'inode' for the\n\
           time of the newest entry.",
    ..Section::new("time", "Times", &[
        Flag::new(MkfsTime, &["mkfs-time", "fstime"], &["TIME"], "The creation time of the image"),
        Flag::new(InodeTime, &["inode-time", "all-time"], &["TIME"], "The time of every entry"),
        Flag::new(RootTime, &["root-time"], &["TIME"], "The time of the root"),
        Flag::new(Repro, &["repro"], &[], "Short for -mkfs-time inode"),
        Flag::new(ReproTime, &["repro-time"], &["TIME"], "The creation time, and the latest time that an entry may have"),
    ])
};

#[rustfmt::skip]
const PERMISSIONS: Section<Id> = Section::new("perms", "Owners and modes", &[
    Flag::new(AllRoot, &["all-root", "root-owned"], &[], "Give every entry to root"),
    Flag::new(ForceUid, &["force-uid"], &["USER"], "The owner of every entry, by name or number"),
    Flag::new(ForceGid, &["force-gid"], &["GROUP"], "The group of every entry"),
    Flag::new(FileMode, &["force-file-mode"], &["MODE"], "The mode of everything but directories"),
    Flag::new(DirMode, &["force-dir-mode"], &["MODE"], "The mode of every directory"),
    Flag::new(RootUid, &["root-uid"], &["USER"], "The owner of the root"),
    Flag::new(RootGid, &["root-gid"], &["GROUP"], "The group of the root"),
    Flag::new(RootMode, &["root-mode"], &["MODE"], "The mode of the root"),
    Flag::new(IdOffset, &["uid-gid-offset"], &["NUMBER"], "Add this to every uid and gid"),
]);

#[rustfmt::skip]
const PSEUDO: Section<Id> = Section::new("pseudo", "Pseudo files", &[
    Flag::new(Pseudo, &["p"], &["DEFINITION"], "Add or change an entry (see -help-section pseudo-defs)"),
    Flag::new(PseudoFile, &["pf"], &["FILE"], "Read definitions from a file, or from standard input for -"),
    Flag::new(PseudoDir, &["pd", "pseudo-dir"], &["DEFINITION"], "Create the missing parents of definitions, as 'd MODE UID GID' or 'D TIME MODE UID GID'"),
    Flag::new(PseudoOverride, &["pseudo-override"], &[], "Let definitions win over -all-root and the -force options"),
]);

#[rustfmt::skip]
const FILTER: Section<Id> = Section::new("filter", "Excluding", &[
    Flag::list(Exclude, &["e"], Takes::Rest("PATH"), "Leave these out; must come last"),
    Flag::new(ExcludeFile, &["ef"], &["FILE"], "Leave out the paths in a file, one a line"),
    Flag::new(Wildcards, &["wildcards"], &[], "Excludes are shell patterns (default for tar archives); '... PATTERN' matches at any depth"),
    Flag::new(Regex, &["regex"], &[], "Excludes are POSIX regular expressions, one for each name of the path"),
]);

#[rustfmt::skip]
const SCAN: Section<Id> = Section::new("scan", "Scanning", &[
    Flag::new(MaxDepth, &["max-depth"], &["LEVELS"], "Go no deeper than this"),
    Flag::new(OneFileSystem, &["one-file-system"], &[], "Stay on the source's filesystem, keeping mount points as empty directories"),
    Flag::new(OneFileSystemX, &["one-file-system-x"], &[], "The same, without the mount points"),
    Flag::new(Sort, &["sort"], &["FILE"], "Order the data by lines of 'PATH PRIORITY', from 32767 (first) to -32768"),
]);

#[rustfmt::skip]
const XATTRS: Section<Id> = Section::new("xattrs", "Extended attributes", &[
    Flag::new(Xattrs, &["xattrs"], &[], "Store xattrs (default)"),
    Flag::new(NoXattrs, &["no-xattrs"], &[], "Store none"),
    Flag::new(XattrsInclude, &["xattrs-include"], &["REGEX"], "Take only the names that match"),
    Flag::new(XattrsExclude, &["xattrs-exclude"], &["REGEX"], "Leave out the names that match"),
    Flag::new(XattrsAdd, &["xattrs-add"], &["NAME=VALUE"], "Add an xattr to every entry. VALUE may start with 0x (hex), 0s (base64) or 0t (text with \\ooo escapes)"),
]);

#[rustfmt::skip]
const RUNTIME: Section<Id> = Section::new("runtime", "Running", &[
    Flag::new(Processors, &["processors"], &["COUNT"], "Use this many threads (default: one for each processor)"),
    Flag::new(Memory, &["mem"], &["SIZE"], "Hold at most this much data while compressing"),
    Flag::new(MemoryDefault, &["mem-default"], &[], "Show the default of -mem, in MiB"),
    Flag::new(ExitOnError, &["exit-on-error"], &[], "Stop at a definition, exclude or sort line that cannot be applied"),
    Flag::new(IgnoreErrors, &["ignore-errors"], &[], "Go on past a file that cannot be read or that changes, name each loss, and exit with 2"),
    Flag::new(Quiet, &["quiet"], &[], "Print no summary"),
    Flag::new(Info, &["info"], &[], "List the entries, and show no progress bar"),
    Flag::new(InfoFile, &["info-file"], &["FILE"], "List the entries in a file"),
    Flag::new(NoProgress, &["no-progress"], &[], "Show no progress bar"),
    Flag::new(Progress, &["progress"], &[], "Show the bar even with -info, and in a pipe with -quiet"),
    Flag::new(Percentage, &["percentage"], &[], "Print percentages instead of the bar"),
    Flag::new(Tuning, &["single-reader", "no-recovery", "reproducible", "not-reproducible"], &[], "Accepted, without effect"),
    Flag::new(TuningNumber, &["small-readers", "block-readers", "overcommit", "mem-percent"], &["NUMBER"], "Accepted, without effect"),
    Flag::new(TuningNumber, &["throttle", "limit", "read-queue", "write-queue", "fragment-queue"], &["NUMBER"], "Accepted, without effect"),
    Flag::new(Tuning, &["recovery-path"], &["DIR"], ""),
    Flag::new(Recover, &["recover"], &["FILE"], ""),
    Flag::new(Log, &["log"], &["FILE"], ""),
    Flag::new(Actions, &["action", "a", "log-action", "va", "true-action", "ta", "false-action", "fa"], &["ACTION"], ""),
    Flag::new(Actions, &["action-file", "af", "log-action-file", "vaf", "true-action-file", "taf", "false-action-file", "faf"], &["FILE"], ""),
]);

#[rustfmt::skip]
const APPEND: Section<Id> = Section::new("append", "Existing images", &[
    Flag::new(Overwrite, &["noappend"], &[], "Replace IMAGE instead of appending to it"),
    Flag::new(RootBecomes, &["root-becomes"], &["NAME"], "When appending, move the old content into a directory of this name"),
]);

const FORCE: &[Flag<Id>] = &[Flag::new(Overwrite, &["force"], &[], "Replace IMAGE if it exists")];

#[rustfmt::skip]
const TAR: Section<Id> = Section::new("tar", "Tar archives", &[
    Flag::new(DefaultMode, &["default-mode"], &["MODE"], "The mode of directories that the archive leaves out (default 755), and of the root"),
    Flag::new(DefaultUid, &["default-uid"], &["USER"], "Their owner (default: you)"),
    Flag::new(DefaultGid, &["default-gid"], &["GROUP"], "Their group (default: yours)"),
    Flag::new(NumericOwner, &["numeric-owner"], &[], "Use the archive's numbers, not its user and group names"),
    Flag::new(IgnoreZeros, &["ignore-zeros"], &[], "Read on after the end of an archive, for several that are joined"),
]);

#[rustfmt::skip]
const OUTPUT: Section<Id> = Section::new("expert", "Output", &[
    Flag::new(NoPad, &["nopad"], &[], "Do not pad the image to a multiple of 4K"),
    Flag::new(Offset, &["offset", "o"], &["BYTES"], "Start the filesystem this far into IMAGE"),
    Flag::new(Select, &["select"], &["NAME"], "Append to the filesystem in the partition, volume or member of this name"),
    Flag::new(Stream, &["stream"], &[], "Write to standard output, with the superblock last; IMAGE is -"),
    Flag::new(Fix, &["fix"], &["FILE"], "Make the output of -stream mountable"),
]);

const PSEUDO_DEFINITIONS: Section<Id> = Section::text(
    "pseudo-defs",
    "Pseudo definitions",
    "\
PATH d MODE UID GID               a directory
PATH m MODE UID GID               new attributes for an entry of the source
PATH b MODE UID GID MAJOR MINOR   a block device
PATH c MODE UID GID MAJOR MINOR   a character device
PATH f MODE UID GID COMMAND       a file with the output of a shell command
PATH s MODE UID GID TARGET        a symbolic link
PATH i MODE UID GID s|f           a socket or a fifo
PATH x NAME=VALUE                 an xattr, with VALUE as for -xattrs-add
PATH l FILE                       a hard link to a file of the host
PATH h FILE                       the same, following symbolic links
PATH L OTHER                      a hard link to another path in the image

D, M, B, C, F, S and I take a TIME before MODE. MODE is octal.",
);

const MODES: Section<Id> = Section::text(
    "symbolic",
    "Modes",
    "Options take a mode in octal, or as chmod does: u=rwX,go-w. No umask applies.",
);

const ENVIRONMENT: Section<Id> = Section::text(
    "environment",
    "Environment",
    "\
BACKHAND_REUSE      1 to reuse the image that is being replaced, or the OLD of -reuse
SOURCE_DATE_EPOCH   the creation time, and the latest time that an entry may have
SQFS_CMDLINE        a directory; the command line is appended to sqfs_cmdline in it
TMPDIR              where content from pipes waits to be packed (default: beside IMAGE)",
);

const EXIT: Section<Id> = Section::text(
    "exit",
    "Exit status",
    "0   the image is complete\n1   an error; an existing image file is unchanged\n\
     2   the image is written, but -ignore-errors has let something be lost",
);
