//! Where U-Boot and GRUB find their way through an image otherwise than the format intends.

mod extents;
mod inode_search;
mod links;
mod listing;
mod tables;

pub(super) use extents::{check_inode_extent, check_listing_extent};
pub(super) use inode_search::check_inode_search;
pub(super) use links::Links;
pub(super) use listing::ListingReach;
pub(super) use tables::check_tables;

use crate::model::FileType;

/// A boot loader has no use for devices, pipes and sockets.
fn is_read(file_type: FileType) -> bool {
    matches!(file_type, FileType::File | FileType::Dir | FileType::Symlink)
}
