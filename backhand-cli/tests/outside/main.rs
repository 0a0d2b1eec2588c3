//! The commands against outside judges: the kernel, squashfs-tools and other people's images.
//!
//! Run as root with `SQUASHFS_TOOLS=<bin directory> U_BOOT=<u-boot.bin> LINUX_GUEST=<directory>
//! cargo test --test outside`.

mod boot;
mod edit;
mod grep_and_find;
mod inspect;
mod large;
mod mksquashfs;
mod mount;
mod review;
#[path = "../support/mod.rs"]
mod support;
mod system;
mod unsquashfs;
mod wrappers;
