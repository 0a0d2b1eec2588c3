//! What takes the space in an image, as a tree and as a picture.

mod count;
mod squarify;
mod tree;
mod treemap;

pub use tree::{Usage, UsageEntry};
