//! What a filesystem holds, in terms that no version of the format shows through.

mod capability;
mod device;
mod hard_links;
mod header;
mod metadata;
pub(crate) mod name;
mod path;
mod superblock;
mod xattr;

pub use device::Device;
pub(crate) use hard_links::HardLinks;
pub use header::NodeHeader;
pub(crate) use metadata::{
    Block, Body, DirBody, FileBody, MetaPosition, Piece, Storage, StoredFile, Tail,
};
pub use metadata::{FileType, Metadata};
pub use path::{AsImagePath, ImagePath};
pub(crate) use superblock::{ABSENT, METADATA_SIZE, flag};
pub use superblock::{Compressor, DEFAULT_BLOCK_SIZE, MAX_BLOCK_SIZE, MIN_BLOCK_SIZE, SuperBlock};
pub use xattr::Xattr;
