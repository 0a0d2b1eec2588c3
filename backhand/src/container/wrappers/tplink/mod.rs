//! TP-Link's formats.

mod header;
mod kernel;
mod safeloader;
mod safeloader_table;
mod version1;
mod version2;

pub(super) use kernel::TpLinkKernel;
pub(super) use safeloader::Safeloader;
pub(super) use version1::TpLinkVersion1;
pub(super) use version2::TpLinkVersion2;
