//! The commands, run by any user on the images in `test-assets/`.

mod edit;
mod inspect;
mod limits;
mod manual;
mod mksquashfs;
mod outputs;
mod races;
mod released;
mod review;
#[path = "../support/mod.rs"]
mod support;
mod unsquashfs;
