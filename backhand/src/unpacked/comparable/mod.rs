//! A directory as an image, so that it can be compared with one.

mod closed;
mod extracted;
mod image;
mod options;

pub use image::DirectoryImage;
pub use options::{DirectoryOptions, DirectoryOrigin};
