//! Whole compressed streams, as `gzip`, `xz` and `zstd` write them, where `codec` handles the blocks
//! of a filesystem. Each format rides on the Cargo feature of its codec, in C or in Rust.

#[cfg(any(feature = "gzip", feature = "gzip-rust"))]
mod deflate;
mod encode;
#[cfg(any(
    feature = "gzip",
    feature = "gzip-rust",
    feature = "xz",
    feature = "xz-rust",
    feature = "zstd",
    feature = "zstd-rust"
))]
mod frames;
mod open;
#[cfg(all(feature = "zstd-rust", not(feature = "zstd")))]
mod rust_zstd;
mod uniform;

pub(crate) use encode::{XzSettings, ZstdSettings, deflate, inflate};
pub(crate) use open::{StreamFormat, open_tar, plain_tar};
pub(crate) use uniform::sole_byte;
