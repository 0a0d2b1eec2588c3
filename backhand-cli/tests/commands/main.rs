//! The commands, run by any user on the images in `test-assets/`.

#[path = "../support/mod.rs"]
mod support;
mod unsquashfs;
