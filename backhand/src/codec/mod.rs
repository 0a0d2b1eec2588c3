//! One block in, one block out.
//!
//! SquashFS compresses each block on its own, so that any can be read without the others. A block
//! is *stored* as it lies in the image, and *plain* once expanded. The rest of the library goes
//! through `Decoder` and `Encoder`.
//!
//! Each compressor has a file, in which Cargo features pick a `backend`. Its `decode` returns the
//! expanded length, and its `encode` returns `None` for a block that would not shrink. Each thread
//! keeps its own contexts and reuses them.
//!
//! LZMA takes several files, because vendors added it before the format had it, each with a header
//! of their own: `lzma_detector` finds out which, and `lzma_style` imitates it. `lzma_model`
//! serves both LZMA and xz, with estimates and with an encoder for the smallest blocks.

mod availability;
mod back_reference;
mod block_role;
mod decoder;
mod encoder;
mod errors;
mod gzip;
#[cfg(any(feature = "xz", feature = "lzma"))]
mod liblzma;
mod lz4;
mod lzma;
mod lzma_detector;
mod lzma_model;
mod lzma_stream;
mod lzma_style;
mod lzo;
mod repeats;
#[cfg(test)]
#[allow(dead_code, reason = "which samples are used depends on the features")]
mod samples;
mod work;
mod xz;
mod xz_header;
mod zstd;
mod zstd_frame;

pub(crate) use block_role::BlockRole;
pub(crate) use decoder::{Decoder, compressor_by_signature};
pub(crate) use encoder::Encoder;
pub(crate) use lzma_style::LzmaStyle;
pub(crate) use xz_header::XzHeader;
pub(crate) use zstd_frame::ZstdFrame;
