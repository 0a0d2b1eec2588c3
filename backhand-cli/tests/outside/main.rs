//! The commands against outside judges: the kernel, squashfs-tools and other people's images.
//!
//! Run as root with `SQUASHFS_TOOLS=<bin directory> cargo test --test outside`.

mod edit;
mod inspect;
mod large;
mod mksquashfs;
#[path = "../support/mod.rs"]
mod support;
mod system;
mod unsquashfs;
