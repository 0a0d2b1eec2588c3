//! The two sorts of block.

/// What a block holds, which decides how it is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BlockRole {
    /// The content of files, up to the image's block size.
    Data,
    /// Inodes, listings or tables, up to 8 KiB. It takes a small dictionary and no branch filter.
    Metadata,
}
