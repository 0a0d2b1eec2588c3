//! The type of an entry, and what it holds.

use std::fmt;

use crate::error::{BackhandError, Result};
use crate::model::{Body, Device, FileType};
use crate::text::words::quote_for_script;
use crate::tree::NodeKind;

pub(super) const TYPE_WORDS: [(FileType, &str); 7] = [
    (FileType::Dir, "dir"),
    (FileType::File, "file"),
    (FileType::Symlink, "symlink"),
    (FileType::CharDevice, "char"),
    (FileType::BlockDevice, "block"),
    (FileType::Fifo, "fifo"),
    (FileType::Socket, "socket"),
];

pub(super) fn type_word(file_type: FileType) -> &'static str {
    TYPE_WORDS.iter().find(|(known, _)| *known == file_type).map_or("", |(_, word)| word)
}

/// All of an entry but its attributes. `F` stands for the content of a regular file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum EntryBody<F> {
    Directory,
    File(F),
    Symlink(Vec<u8>),
    CharDevice(Device),
    BlockDevice(Device),
    Fifo,
    Socket,
}

/// The content that a file of the image is expected to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct ContentDigest(pub [u8; 32]);

/// Content that the change set brings along.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct SuppliedFile {
    /// Counted from the directory of the change set.
    pub name: Vec<u8>,
    pub digest: Option<ContentDigest>,
}

impl<F> EntryBody<F> {
    /// Of an inode of an image. `content` is called for a regular file.
    pub fn of_inode(body: &Body, content: impl FnOnce() -> Result<F>) -> Result<Self> {
        Ok(match body {
            Body::Dir(_) => Self::Directory,
            Body::File(_) => Self::File(content()?),
            Body::Symlink(target) => Self::Symlink(target.to_vec()),
            Body::CharDevice(device) => Self::CharDevice(*device),
            Body::BlockDevice(device) => Self::BlockDevice(*device),
            Body::Fifo => Self::Fifo,
            Body::Socket => Self::Socket,
        })
    }

    /// The same for a node of a tree.
    pub fn of_node(kind: &NodeKind, content: impl FnOnce() -> Result<F>) -> Result<Self> {
        Ok(match kind {
            NodeKind::Dir(_) => Self::Directory,
            NodeKind::File(_) => Self::File(content()?),
            NodeKind::Symlink(target) => Self::Symlink(target.to_vec()),
            NodeKind::CharDevice(device) => Self::CharDevice(*device),
            NodeKind::BlockDevice(device) => Self::BlockDevice(*device),
            NodeKind::Fifo => Self::Fifo,
            NodeKind::Socket => Self::Socket,
        })
    }

    /// A new node with this body. `file` makes that of a regular file.
    pub fn to_node(&self, file: impl FnOnce(&F) -> Result<NodeKind>) -> Result<NodeKind> {
        Ok(match self {
            Self::Directory => NodeKind::empty_dir(),
            Self::File(content) => file(content)?,
            Self::Symlink(target) => NodeKind::symlink(target)?,
            Self::CharDevice(device) => NodeKind::CharDevice(*device),
            Self::BlockDevice(device) => NodeKind::BlockDevice(*device),
            Self::Fifo => NodeKind::Fifo,
            Self::Socket => NodeKind::Socket,
        })
    }

    fn file_type(&self) -> FileType {
        match self {
            Self::Directory => FileType::Dir,
            Self::File(_) => FileType::File,
            Self::Symlink(_) => FileType::Symlink,
            Self::CharDevice(_) => FileType::CharDevice,
            Self::BlockDevice(_) => FileType::BlockDevice,
            Self::Fifo => FileType::Fifo,
            Self::Socket => FileType::Socket,
        }
    }

    /// Fails unless an inode with this body can come to have `new`.
    pub fn check_replaceable_by<G>(&self, new: &EntryBody<G>) -> Result<()> {
        match self.file_type() == new.file_type() {
            true => Ok(()),
            false => Err(BackhandError::invalid("replace keeps the type: use remove and add")),
        }
    }
}

impl<F: fmt::Display> fmt::Display for EntryBody<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(type_word(self.file_type()))?;
        match self {
            Self::File(content) => write!(f, " {content}"),
            Self::Symlink(target) => write!(f, " {}", quote_for_script(target)),
            Self::CharDevice(device) | Self::BlockDevice(device) => {
                write!(f, " {} {}", device.major(), device.minor())
            }
            Self::Directory | Self::Fifo | Self::Socket => Ok(()),
        }
    }
}

impl fmt::Display for ContentDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Display for SuppliedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote_for_script(&self.name))?;
        self.digest.map_or(Ok(()), |digest| write!(f, " {digest}"))
    }
}
