//! What a filesystem holds, in terms that no version of the format shows through.

mod device;
mod header;
mod metadata;
pub(crate) mod name;
mod superblock;
mod xattr;

pub use device::Device;
pub use header::NodeHeader;
pub(crate) use metadata::{Block, Body, DirBody, FileBody, MetaPosition, Tail};
pub use metadata::{FileType, Metadata};
pub(crate) use superblock::{ABSENT, METADATA_SIZE, flag};
pub use superblock::{Compressor, DEFAULT_BLOCK_SIZE, MAX_BLOCK_SIZE, MIN_BLOCK_SIZE, SuperBlock};
pub use xattr::Xattr;
