//! The files that a command line names as input, where `-` is standard input.

pub mod image;
pub mod text;
