//! From a tree to an image: plan, feed, compress in parallel, commit in order.
//!
//! No layout decision depends on timing, thread count or memory budget, so neither do the bytes.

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
mod placements;
mod plan;
mod reading_cost;
mod settings;
mod sink;
mod stats;
mod tables;
mod tails;
mod write;
mod xattrs;

pub(crate) use caveats::{caveats, changes_from};
pub use layout::Layout;
pub(crate) use settings::WriteSettings;
pub(crate) use stats::ProgressCallback;
pub use stats::WriteStats;
pub(crate) use write::{ImageSink, WriteSeek, pack};
