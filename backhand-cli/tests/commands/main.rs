//! The commands, run by any user on the images in `test-assets/`.

mod mksquashfs;
mod inspect;
#[path = "../support/mod.rs"]
mod support;
mod unsquashfs;
