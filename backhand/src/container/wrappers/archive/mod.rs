//! Archives, whose members are payloads.

mod cpio;
mod manifests;
mod members;
mod tar;
mod tar_index;
mod zip;

pub(super) use cpio::Cpio;
pub(super) use tar::Tar;
pub(super) use zip::Zip;
