//! Valid images that U-Boot or GRUB misread, because they take shortcuts through the format.

mod extents;
mod inode_search;
mod links;
mod listing;
mod tables;

pub(super) use extents::{check_inode_extent, check_listing_extent};
pub(super) use inode_search::check_inode_search;
pub(super) use links::SymlinkChecker;
pub(super) use listing::ListingReach;
pub(super) use tables::check_tables;
