//! What lies where in an unpacked directory, and with which mode.

use crate::model::{FileType, Metadata};

pub(super) const MANIFEST: &str = "manifest";
pub(super) const ORIGINAL: &str = "original.bin";
pub(super) const PROBES: &str = "probes";
pub(super) const TREE: &str = "root";

/// The mode of `original.bin`.
pub(super) const ORIGINAL_MODE: u32 = 0o644;

/// Whether entries of this type are in the tree. The others exist in the manifest alone.
pub(super) fn is_on_disk(file_type: FileType, has_links: bool) -> bool {
    matches!(file_type, FileType::Dir | FileType::File)
        || file_type == FileType::Symlink && has_links
}

/// The mode that an entry gets on the host: one that lets its owner, and nobody else, edit it.
pub(super) fn host_mode(metadata: &Metadata) -> u16 {
    metadata.header.permissions & 0o755 | if metadata.is_dir() { 0o700 } else { 0o600 }
}
