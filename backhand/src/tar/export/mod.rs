//! An image as a pax archive.

mod archive;
mod member;
mod options;

pub use options::{TarOptions, TarReport};
