//! What an extraction did and did not do.

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::error::BackhandError;
use crate::model::FileType;

/// Numbers of entries and their content.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Regular files.
    pub files: u64,
    /// Directories, the root included.
    pub directories: u64,
    /// Symbolic links.
    pub symlinks: u64,
    /// Block and character devices.
    pub devices: u64,
    /// Named pipes.
    pub fifos: u64,
    /// Sockets.
    pub sockets: u64,
    /// Names beyond the first of any inode.
    pub hard_links: u64,
    /// The length of the files, holes included.
    pub bytes: u64,
    /// The same in blocks, rounded up for each file.
    pub blocks: u64,
}

impl Counts {
    /// The number of names of all types.
    pub fn entries(&self) -> u64 {
        let special = self.symlinks + self.devices + self.fifos + self.sockets;
        self.files + self.directories + self.hard_links + special
    }

    pub(super) fn add_entry(&mut self, file_type: FileType) {
        *match file_type {
            FileType::Dir => &mut self.directories,
            FileType::File => &mut self.files,
            FileType::Symlink => &mut self.symlinks,
            FileType::BlockDevice | FileType::CharDevice => &mut self.devices,
            FileType::Fifo => &mut self.fifos,
            FileType::Socket => &mut self.sockets,
        } += 1;
    }

    pub(super) fn add_content(&mut self, bytes: u64, block_size: u32) {
        self.bytes = self.bytes.saturating_add(bytes);
        self.blocks = self.blocks.saturating_add(bytes.div_ceil(block_size.into()));
    }

    pub(super) fn add(&mut self, more: &Self) {
        self.files += more.files;
        self.directories += more.directories;
        self.symlinks += more.symlinks;
        self.devices += more.devices;
        self.fifos += more.fifos;
        self.sockets += more.sockets;
        self.hard_links += more.hard_links;
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.blocks = self.blocks.saturating_add(more.blocks);
    }
}

/// Which problems end an extraction. A full disk, a passed limit, a changed image and a
/// cancellation always do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnError {
    /// Stop at an entry that is damaged or cannot be written. Report what merely needs privileges
    /// or another filesystem, and attributes that cannot be set.
    #[default]
    Stop,
    /// Report every problem and salvage the rest.
    Continue,
    /// Stop at any problem.
    Strict,
}

impl OnError {
    pub(super) fn is_fatal(self, kind: ProblemKind, error: &BackhandError) -> bool {
        let is_hopeless = error.ends_the_operation()
            || kind == ProblemKind::NotWritten
                && matches!(error.io_kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        match self {
            Self::Stop => matches!(kind, ProblemKind::Damaged | ProblemKind::NotWritten),
            Self::Continue => is_hopeless,
            Self::Strict => true,
        }
    }
}

/// What was lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemKind {
    /// The entry, a directory's content or an entry's xattrs could not be read from the image.
    Damaged,
    /// The entry could not be created or written.
    NotWritten,
    /// A device could not be created without privileges.
    NeedsPrivileges,
    /// The destination does not take this link, device, pipe or socket, as FAT takes none; or it
    /// cannot hold this name, and so lacks all that is below it too.
    NotSupported,
    /// An xattr could not be set.
    Xattr,
    /// The owner, mode or time could not be set.
    Attribute,
}

/// Something that could not be restored.
#[derive(Debug)]
#[non_exhaustive]
pub struct Problem {
    /// The path within the image.
    pub path: PathBuf,
    /// What was lost.
    pub kind: ProblemKind,
    /// The name of the xattr, for [`ProblemKind::Xattr`].
    pub xattr: Option<Vec<u8>>,
    /// Why. Its message names the entry.
    pub error: BackhandError,
}

/// The outcome of an extraction that ran to its end.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct ExtractReport {
    /// What was created.
    pub created: Counts,
    /// What could not be restored, in path order.
    pub problems: Vec<Problem>,
    /// How many entries belong to the extracting user instead of their owner, for want of root.
    pub owners_not_restored: u64,
    /// How many entries lost a setuid or setgid bit, for the same reason.
    pub set_id_bits_dropped: u64,
}
