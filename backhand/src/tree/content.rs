//! Where the bytes of a file come from.
//!
//! An edit has a node for every inode of its image, so whatever needs more than 12 bytes is boxed.

use super::CompressedFile;
use super::host_file::HostFile;
use super::spool::SpooledContent;
use crate::model::{FileBody, MetaPosition, StoredFile, Tail};

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Empty,
    Host(Box<HostFile>),
    Spooled(Box<SpooledContent>),
    /// In the tree's compressed spool.
    Compressed(Box<CompressedFile>),
    /// The same for a file that is nothing but the tail of this number.
    CompressedTail {
        size: u32,
        tail: u32,
    },
    /// A file of the image that the tree was loaded from, whose blocks stay as they are.
    Stored(CompactFile),
    Copied(Box<CopiedFile>),
    Source(Box<SourceContent>),
    /// What the producer of this number will write. That is spooled before the tree is packed.
    Unproduced(usize),
}

/// A file of one of the tree's other images.
#[derive(Debug, Clone)]
pub(crate) struct CopiedFile {
    pub image: usize,
    pub file: StoredFile,
}

/// One of the tree's sources.
#[derive(Debug, Clone)]
pub(crate) struct SourceContent {
    pub index: usize,
    pub size: u64,
}

/// A [`StoredFile`] in little memory. Most files are shorter than a block, and have no block list.
#[derive(Debug, Clone)]
pub(crate) enum CompactFile {
    Empty,
    TailOnly { size: u32, tail: Tail },
    WithBlocks(Box<StoredFile>),
}

impl CompactFile {
    pub fn new(file: StoredFile, block_size: u32) -> Self {
        match file.body {
            FileBody { size: 0, .. } => Self::Empty,
            FileBody { size, tail: Some(tail), .. } if size < block_size.into() => {
                Self::TailOnly { size: size as u32, tail }
            }
            _ => Self::WithBlocks(file.into()),
        }
    }

    #[inline]
    pub fn file(&self) -> StoredFile {
        let body = match *self {
            Self::Empty => FileBody::default(),
            Self::TailOnly { size, tail } => {
                FileBody { size: size.into(), tail: Some(tail), ..FileBody::default() }
            }
            Self::WithBlocks(ref file) => return **file,
        };
        StoredFile { body, block_list: MetaPosition::default() }
    }
}

impl Content {
    #[inline]
    pub fn size(&self) -> u64 {
        match self {
            Self::Host(file) => file.size,
            Self::Spooled(spooled) => spooled.size,
            Self::Compressed(file) => file.size,
            Self::CompressedTail { size, .. } => (*size).into(),
            Self::Stored(stored) => stored.file().body.size,
            Self::Copied(copied) => copied.file.body.size,
            Self::Source(source) => source.size,
            Self::Empty | Self::Unproduced(_) => 0,
        }
    }

    /// The file, if it is still where the tree's original image has it.
    #[inline]
    pub fn stored(&self) -> Option<StoredFile> {
        match self {
            Self::Stored(stored) => Some(stored.file()),
            _ => None,
        }
    }

    /// Whether it is promised not to be read before the tree is written.
    pub fn is_deferred(&self) -> bool {
        matches!(self, Self::Source(_) | Self::Unproduced(_))
    }
}
