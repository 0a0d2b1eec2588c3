//! Compressed streams. One does not state its length, so opening it means decoding it, and that checks
//! its checksums too. Several that follow each other are one layer, and are written back as one stream.

mod gzip;
mod run;
mod xz;
mod zstd;

pub(super) use self::gzip::GzipStream;
pub(super) use self::xz::XzStream;
pub(super) use self::zstd::ZstdStream;
