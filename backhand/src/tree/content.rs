//! Where the bytes of a file come from.

use super::host_file::HostFile;
use super::spool::SpooledContent;
use crate::model::StoredFile;

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Host(HostFile),
    Spooled(SpooledContent),
    /// A file of the image that the tree was loaded from, whose blocks stay as they are.
    Stored(StoredFile),
    /// A file of one of the tree's other images. It is boxed so that a node stays small.
    Copied {
        image: usize,
        file: Box<StoredFile>,
    },
    /// One of the tree's sources.
    Source {
        index: usize,
        size: u64,
    },
    /// What the producer of this number will write. That is spooled before the tree is packed.
    Unproduced(usize),
}

impl Content {
    pub fn size(&self) -> u64 {
        match self {
            Self::Host(file) => file.size,
            Self::Spooled(spooled) => spooled.size,
            Self::Stored(file) => file.body.size,
            Self::Copied { file, .. } => file.body.size,
            Self::Source { size, .. } => *size,
            Self::Unproduced(_) => 0,
        }
    }

    /// Whether it is promised not to be read before the tree is written.
    pub fn is_deferred(&self) -> bool {
        matches!(self, Self::Source { .. } | Self::Unproduced(_))
    }
}
