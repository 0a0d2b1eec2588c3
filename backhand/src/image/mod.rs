//! The lazy reader: by inode first, and by path on top of that.
//!
//! An image is a superblock, the blocks of all files' content, and then the tables: inodes, directory
//! listings, and the lookup tables for fragments, ids and xattrs. The tables are stored as metadata
//! blocks of 8 KiB, each compressed by itself.

mod blocks;
mod caches;
mod children;
mod choice;
mod copy;
mod cursor;
mod decoding;
mod dialect;
mod directory;
mod directory_index;
mod file;
mod foreign;
mod fragments;
mod handle;
mod header;
mod inode;
mod learning;
mod listing;
mod lookup;
mod meter;
mod open;
mod options;
mod pieces;
mod random_access;
mod salvage;
mod scan;
mod spill;
mod tables;
mod walk;
mod window;
mod xattr;

pub use children::{Child, Children};
pub use copy::Copier;
pub(crate) use cursor::Cursor;
pub use directory::DirEntry;
pub use file::FileReader;
#[cfg(feature = "tools")]
pub(crate) use fragments::tail_range;
pub use handle::Image;
pub use lookup::ReadDir;
pub(crate) use meter::Meter;
pub use options::OpenOptions;
pub(crate) use pieces::{PieceBuffer, Pieces};
pub use scan::Scan;
pub use walk::Walk;
