//! The entries that [`FilesystemReader`](super::FilesystemReader) lists.

use std::path::PathBuf;

use crate::image::DirEntry;
use crate::model::{Body, Metadata, NodeHeader, name};

/// One entry of a filesystem.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Node<T> {
    /// The absolute path.
    pub fullpath: PathBuf,
    /// Mode, owner and time.
    pub header: NodeHeader,
    /// The type, and what belongs to it.
    pub inner: InnerNode<T>,
}

/// The type of a [`Node`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InnerNode<T> {
    /// A regular file.
    File(T),
    /// A symbolic link.
    Symlink(SquashfsSymlink),
    /// A directory.
    Dir(SquashfsDir),
    /// A character device.
    CharacterDevice(SquashfsCharacterDevice),
    /// A block device.
    BlockDevice(SquashfsBlockDevice),
    /// A named pipe.
    NamedPipe,
    /// A socket.
    Socket,
}

/// A symbolic link.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SquashfsSymlink {
    /// The target.
    pub link: PathBuf,
}

/// A directory. Its entries are nodes of their own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SquashfsDir {}

/// A character device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SquashfsCharacterDevice {
    /// The number as stored; [`Device`](crate::Device) takes it apart.
    pub device_number: u32,
}

/// A block device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SquashfsBlockDevice {
    /// The number as stored; [`Device`](crate::Device) takes it apart.
    pub device_number: u32,
}

/// A regular file, for [`FilesystemReader::file`](super::FilesystemReader::file).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SquashfsFileReader(pub(super) Metadata);

impl SquashfsFileReader {
    /// The length of the content; `usize::MAX` if it is longer.
    pub fn file_len(&self) -> usize {
        self.0.len().try_into().unwrap_or(usize::MAX)
    }

    /// The inode, which tells hard links apart from copies.
    pub fn metadata(&self) -> &Metadata {
        &self.0
    }
}

/// All nodes of a filesystem.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Nodes<T> {
    /// The root first, then in path order.
    pub nodes: Vec<Node<T>>,
}

impl Node<SquashfsFileReader> {
    pub(super) fn of(entry: DirEntry) -> Self {
        let fullpath = entry.path().into_owned();
        let header = entry.metadata.header;
        let inner = match entry.metadata.body {
            Body::File(_) => InnerNode::File(SquashfsFileReader(entry.metadata)),
            Body::Dir(_) => InnerNode::Dir(SquashfsDir {}),
            Body::Symlink(target) => {
                InnerNode::Symlink(SquashfsSymlink { link: name::path_of(&target).into_owned() })
            }
            Body::CharDevice(device) => {
                InnerNode::CharacterDevice(SquashfsCharacterDevice { device_number: device.into() })
            }
            Body::BlockDevice(device) => {
                InnerNode::BlockDevice(SquashfsBlockDevice { device_number: device.into() })
            }
            Body::Fifo => InnerNode::NamedPipe,
            Body::Socket => InnerNode::Socket,
        };
        Self { fullpath, header, inner }
    }
}
