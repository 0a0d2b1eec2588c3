//! The commands, run by any user on the images in `test-assets/`.

mod edit;
mod grep;
mod inspect;
mod limits;
mod ls_filters;
mod manual;
mod mksquashfs;
mod outputs;
mod races;
mod released;
mod review;
#[path = "../support/mod.rs"]
mod support;
mod unsquashfs;
