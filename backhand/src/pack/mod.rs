//! From a tree to an image: plan, feed, compress in parallel, commit in order.
//!
//! No layout decision depends on timing, thread count or memory budget, so neither do the bytes.

mod already_stored;
mod arrivals;
mod caveats;
mod data;
mod directories;
mod duplicates;
mod encoding;
mod ids;
mod inode_order;
mod inodes;
mod kept_blocks;
mod layout;
mod metadata;
mod new_parts;
mod node_table;
mod placements;
mod plan;
mod reading_cost;
mod reuse;
mod settings;
mod shrink;
mod shrunk_blocks;
mod similarity;
mod sink;
mod stats;
mod tables;
mod tail_reader;
mod tails;
mod write;
mod xattrs;

pub(crate) use arrivals::compress_arrivals;
pub(crate) use caveats::{caveats, changes_from};
pub use layout::Layout;
pub(crate) use plan::compression_of;
pub(crate) use reuse::ReusableImage;
pub(crate) use settings::WriteSettings;
pub(crate) use shrink::{Shrinker, reopen};
pub(crate) use stats::ProgressCallback;
pub use stats::WriteStats;
pub(crate) use write::{ImageSink, WriteSeek, WrittenImage, pack};
