//! What a build can be asked for.

use super::pseudo::PseudoDefinitions;
use crate::model::Xattr;
use crate::select::{PathPattern, PatternSyntax, XattrFilter};
use crate::text::{ModeChange, TextFile};

/// The options of [`FilesystemWriter::build`](crate::FilesystemWriter::build). By default the source
/// is taken as it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildOptions {
    /// `-keep-as-directory`: put a lone directory into the root, instead of making it the root.
    pub keep_as_directory: bool,
    /// `-no-hardlinks`: give each name an inode of its own.
    pub no_hard_links: bool,
    /// `-ignore-zeros`: read on after the end of an archive, for several that are joined.
    pub ignore_zeros: bool,
    /// `-numeric-owner`: use an archive's ids, and do not look its names up on the host.
    pub numeric_owner: bool,
    /// `-root-becomes`: when appending, move the old content into a directory of this name.
    pub root_becomes: Option<Vec<u8>>,

    /// `-e`, `-ef`: what to leave out.
    pub excludes: Vec<PathPattern>,
    /// `-wildcards`, `-regex`: excludes are patterns for paths in the image, and one that starts with
    /// `... ` matches at any depth. With `None` they are wildcards for an archive, and otherwise name
    /// files within the sources, each with all its hard links.
    pub exclude_syntax: Option<PatternSyntax>,
    /// `-max-depth`: take nothing deeper than this.
    pub max_depth: Option<usize>,
    /// What to do where another filesystem is mounted within a source.
    pub mount_points: MountPoints,
    /// The device and inode number of the file that the image will replace, so that it is not packed
    /// into itself.
    pub output_id: Option<(u64, u64)>,
    /// `-sort`: lines of `PATH PRIORITY`. Data is stored from priority 32767 down to -32768.
    pub sort_files: Vec<TextFile>,

    /// `-p`, `-pf`, `-pd`: entries and attributes that are described instead of found.
    pub pseudo: PseudoDefinitions,
    /// `-pseudo-override`: definitions win over [`forced`](Self::forced) and its directory mode.
    pub pseudo_override: bool,

    /// `-root-mode`, `-root-uid`, `-root-gid`: for the root.
    pub root: AttributeOverride,
    /// `-force-uid`, `-force-gid`: for every entry. The mode (`-force-file-mode`) is not for directories.
    pub forced: AttributeOverride,
    /// `-force-dir-mode`: the mode of every directory.
    pub forced_dir_mode: Option<ModeChange>,
    /// `-default-mode`, `-default-uid`, `-default-gid`: for the directories that an archive leaves out,
    /// which otherwise get 755 and the owner of this process.
    pub implied: AttributeOverride,
    /// `-uid-gid-offset`: added to every uid and gid.
    pub id_offset: u32,
    /// `-no-xattrs`, `-xattrs-include`, `-xattrs-exclude`: which of the source's xattrs to take.
    pub xattrs: XattrFilter,
    /// `-xattrs-add`: for every entry whose type allows them.
    pub added_xattrs: Vec<Xattr>,

    /// `-mkfs-time`: the creation time of the image, by default the present.
    pub mkfs_time: Option<BuildTime>,
    /// `-inode-time`: the time of every entry.
    pub inode_time: Option<BuildTime>,
    /// `-root-time`: the time of the root.
    pub root_time: Option<BuildTime>,
    /// `-repro-time`, `SOURCE_DATE_EPOCH`: the present, which no entry is newer than. With `None` the
    /// clock is read.
    pub epoch: Option<u32>,

    /// `-exit-on-error`: fail at a definition, exclude or sort line that cannot be applied, instead of
    /// warning.
    pub strict: bool,
    /// `-ignore-errors`: if the command of a definition fails, warn and store what it printed.
    pub ignore_failed_commands: bool,
}

/// A mode and an owner to set. What is `None` stays.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AttributeOverride {
    /// The change to the permission bits.
    pub mode: Option<ModeChange>,
    /// The owner.
    pub uid: Option<u32>,
    /// The group.
    pub gid: Option<u32>,
}

/// A time to set in a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildTime {
    /// Seconds since 1970.
    At(u32),
    /// That of the newest entry.
    Newest,
}

/// What a build does at a mount point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MountPoints {
    /// Takes what is mounted there.
    #[default]
    Cross,
    /// `-one-file-system`: keeps it as an empty directory.
    KeepEmpty,
    /// `-one-file-system-x`: leaves it out.
    Skip,
}
