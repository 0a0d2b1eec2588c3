//! The built-in wrappers, a file each.

mod appimage;
mod archive;
mod avm;
mod chk;
mod compressed;
mod disk;
mod dni;
mod findable;
mod fit;
mod fwtool;
mod iso;
mod linksys;
mod rauc;
mod seama;
mod sif;
mod tplink;
mod trailer;
mod trx;
mod ubi;
mod ubiquiti;
mod uimage;
mod verity;

use std::sync::Arc;

use super::Wrapper;
use findable::findable;

/// In the order in which they are asked. A trailer covers the headers before it, so trailers come
/// first, and formats without a telling magic last.
pub(super) fn built_in() -> Vec<Arc<dyn Wrapper>> {
    vec![
        // Trailers.
        Arc::new(fwtool::Fwtool),
        Arc::new(linksys::Linksys),
        Arc::new(avm::Avm),
        Arc::new(rauc::Rauc),
        Arc::new(verity::Verity),
        // Archives and compressed streams.
        findable(archive::Tar, b"ustar", 257),
        findable(archive::Cpio, b"07070", 0),
        Arc::new(archive::Zip),
        Arc::new(compressed::GzipStream),
        Arc::new(compressed::XzStream),
        Arc::new(compressed::ZstdStream),
        // Headers.
        Arc::new(trx::Trx),
        Arc::new(uimage::UImage),
        Arc::new(fit::Fit),
        findable(chk::Chk, b"*#$^", 0),
        Arc::new(dni::Dni),
        Arc::new(seama::Seama),
        findable(ubiquiti::Ubiquiti, b"PART", 268),
        findable(tplink::Safeloader, b"fwup-ptn ", 0x1014),
        Arc::new(tplink::TpLinkKernel),
        Arc::new(tplink::TpLinkVersion2),
        Arc::new(appimage::AppImage),
        findable(sif::Sif, b"SIF_MAGIC", 32),
        // Flash and disks.
        Arc::new(ubi::Ubi),
        // A hybrid ISO has partition tables too.
        findable(iso::Iso, b"\x01CD001", 0x8000),
        findable(disk::GptDisk, b"EFI PART", 512),
        Arc::new(disk::MbrDisk),
        // No telling magic.
        Arc::new(tplink::TpLinkVersion1),
    ]
}
