//! An inode.

use std::borrow::Cow;
use std::path::Path;

use super::{Device, NodeHeader, name};
use crate::error::{BackhandError, Result};

/// The type of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FileType {
    /// A directory.
    Dir = 1,
    /// A regular file.
    File = 2,
    /// A symbolic link.
    Symlink = 3,
    /// A block device.
    BlockDevice = 4,
    /// A character device.
    CharDevice = 5,
    /// A named pipe.
    Fifo = 6,
    /// A socket.
    Socket = 7,
}

impl FileType {
    /// From the number that every version gives the type in a directory entry.
    pub(crate) fn from_code(code: u64) -> Option<Self> {
        use FileType::*;
        [Dir, File, Symlink, BlockDevice, CharDevice, Fifo, Socket]
            .get(usize::try_from(code).ok()?.checked_sub(1)?)
            .copied()
    }

    /// The type in words, such as `character device`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dir => "directory",
            Self::File => "file",
            Self::Symlink => "symlink",
            Self::BlockDevice => "block device",
            Self::CharDevice => "character device",
            Self::Fifo => "fifo",
            Self::Socket => "socket",
        }
    }
}

/// A place in the metadata: a stored block, and an offset into its expansion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct MetaPosition {
    pub block: u64,
    pub offset: u16,
}

impl MetaPosition {
    /// Follows a stored reference into the table that starts at `table`.
    pub fn of(table: u64, reference: u64) -> Self {
        Self { block: table.saturating_add(reference >> 16), offset: reference as u16 }
    }
}

/// A stored data or fragment block. A length of zero is a hole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    pub position: u64,
    pub stored_len: u32,
    pub compressed: bool,
}

impl Block {
    pub fn is_hole(&self) -> bool {
        self.stored_len == 0
    }
}

/// Where in a fragment block the end of a file lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tail {
    pub fragment: u32,
    pub offset: u32,
}

/// A stretch of a file that is stored in one place. A file is its blocks, each of the block size
/// but for the last, and then perhaps a tail.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Piece {
    /// Where it begins in the file.
    pub offset: u64,
    pub len: usize,
    pub storage: Storage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    /// Zeros, which take no space.
    Hole,
    Block(Block),
    /// Part of a fragment block, in which the ends of several files are compressed together.
    Tail(Tail),
}

impl Piece {
    /// Where it ends in the file.
    pub fn end(&self) -> u64 {
        self.offset + self.len as u64
    }

    pub fn is_hole(&self) -> bool {
        self.storage == Storage::Hole
    }
}

/// All that is needed to find a file's content in its image.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct StoredFile {
    pub body: FileBody,
    /// The stored length of each block follows the inode.
    pub block_list: MetaPosition,
}

/// The part of a regular file's inode that describes its content.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct FileBody {
    pub size: u64,
    /// The position of the first block.
    pub start: u64,
    /// The bytes that holes save.
    pub sparse: u64,
    pub tail: Option<Tail>,
}

impl FileBody {
    pub fn block_count(&self, block_size: u32) -> u64 {
        match self.tail {
            Some(_) => self.size / u64::from(block_size),
            None => self.size.div_ceil(u64::from(block_size)),
        }
    }

    pub fn tail_len(&self, block_size: u32) -> usize {
        self.tail.map_or(0, |_| (self.size % u64::from(block_size)) as usize)
    }

    /// The end of the file, if any bytes of it lie in a fragment block.
    pub fn tail_piece(&self, block_size: u32) -> Option<Piece> {
        let len = self.tail_len(block_size);
        let storage = Storage::Tail(self.tail.filter(|_| len > 0)?);
        Some(Piece { offset: self.size - len as u64, len, storage })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct DirBody {
    /// The listing's length, plus 3 from version 3 on.
    pub size: u32,
    /// The reference to the listing, within the directory table.
    pub listing: u64,
    pub parent: u32,
    pub index_count: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Body {
    Dir(DirBody),
    File(FileBody),
    Symlink(Box<[u8]>),
    BlockDevice(Device),
    CharDevice(Device),
    Fifo,
    Socket,
}

impl Body {
    pub fn file_type(&self) -> FileType {
        match self {
            Self::Dir(_) => FileType::Dir,
            Self::File(_) => FileType::File,
            Self::Symlink(_) => FileType::Symlink,
            Self::BlockDevice(_) => FileType::BlockDevice,
            Self::CharDevice(_) => FileType::CharDevice,
            Self::Fifo => FileType::Fifo,
            Self::Socket => FileType::Socket,
        }
    }
}

/// An inode of an [`Image`](crate::Image): everything about an entry but its name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Metadata {
    pub(crate) reference: u64,
    pub(crate) number: u32,
    pub(crate) links: u32,
    pub(crate) header: NodeHeader,
    pub(crate) xattr_index: Option<u32>,
    pub(crate) extended: bool,
    pub(crate) body: Body,
    /// Where a file's block list or a directory's index begins.
    pub(crate) trailer: MetaPosition,
}

impl Metadata {
    /// The type.
    pub fn file_type(&self) -> FileType {
        self.body.file_type()
    }

    /// Whether this is a directory.
    pub fn is_dir(&self) -> bool {
        self.file_type() == FileType::Dir
    }

    /// Whether this is a regular file.
    pub fn is_file(&self) -> bool {
        self.file_type() == FileType::File
    }

    /// Whether this is a symbolic link.
    pub fn is_symlink(&self) -> bool {
        self.file_type() == FileType::Symlink
    }

    /// The size that `stat` reports: of a file's content, a link's target or a directory's listing.
    #[allow(clippy::len_without_is_empty, reason = "named as in std::fs")]
    pub fn len(&self) -> u64 {
        match &self.body {
            Body::Dir(dir) => dir.size.into(),
            Body::File(file) => file.size,
            Body::Symlink(target) => target.len() as u64,
            _ => 0,
        }
    }

    /// Mode, owner and time. Where an old version stores no time, it is that of the image.
    pub fn header(&self) -> NodeHeader {
        self.header
    }

    /// The stored number of names; 1 where the version stores none.
    pub fn nlink(&self) -> u32 {
        self.links
    }

    /// The stored inode number; 0 before version 3.
    pub fn ino(&self) -> u32 {
        self.number
    }

    /// For a directory, the stored inode number of its parent; 0 before version 3. The root's names no inode.
    pub fn parent_ino(&self) -> Option<u32> {
        match &self.body {
            Body::Dir(dir) => Some(dir.parent),
            _ => None,
        }
    }

    /// A value that two entries of one image share exactly when they are the same inode.
    /// [`Image::inode`](crate::Image::inode) takes it.
    pub fn id(&self) -> u64 {
        self.reference
    }

    /// Whether [`Image::xattrs_of`](crate::Image::xattrs_of) has anything to read.
    pub fn has_xattrs(&self) -> bool {
        self.xattr_index.is_some()
    }

    /// The target of a symbolic link.
    pub fn link_target(&self) -> Option<Cow<'_, Path>> {
        self.link_target_bytes().map(name::path_of)
    }

    /// The target of a symbolic link, as stored.
    pub fn link_target_bytes(&self) -> Option<&[u8]> {
        match &self.body {
            Body::Symlink(target) => Some(target),
            _ => None,
        }
    }

    /// The number of a block or character device.
    pub fn device(&self) -> Option<Device> {
        match self.body {
            Body::BlockDevice(device) | Body::CharDevice(device) => Some(device),
            _ => None,
        }
    }

    /// Whether other names may lead to this inode.
    pub(crate) fn is_linkable(&self) -> bool {
        self.links > 1 && !self.is_dir()
    }

    /// Fails unless this is a regular file.
    pub(crate) fn stored_file(&self) -> Result<StoredFile> {
        let body = *self.file().ok_or(BackhandError::NotAFile)?;
        Ok(StoredFile { body, block_list: self.trailer })
    }

    pub(crate) fn file(&self) -> Option<&FileBody> {
        match &self.body {
            Body::File(file) => Some(file),
            _ => None,
        }
    }
}
