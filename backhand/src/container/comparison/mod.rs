//! What differs between two files outside their filesystems.
//!
//! Lengths and checksums differ wherever the filesystems do, and only each wrapper knows where they
//! stand. So both layers are first rebuilt around one and the same payload. What still differs then
//! does not follow from the filesystem.

mod difference;
mod parts;
mod stacks;

pub use difference::{LayerDifference, LayerValue};
pub(crate) use stacks::compare_stacks;
