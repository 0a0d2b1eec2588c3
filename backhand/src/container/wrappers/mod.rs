//! The built-in wrappers, a file each.

mod appimage;
mod archive;
mod avm;
mod chk;
mod compressed;
mod disk;
mod dni;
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
        Arc::new(archive::Tar),
        Arc::new(archive::Cpio),
        Arc::new(archive::Zip),
        Arc::new(compressed::Gzip),
        Arc::new(compressed::Xz),
        Arc::new(compressed::Zstd),
        // Headers.
        Arc::new(trx::Trx),
        Arc::new(uimage::UImage),
        Arc::new(fit::Fit),
        Arc::new(chk::Chk),
        Arc::new(dni::Dni),
        Arc::new(seama::Seama),
        Arc::new(ubiquiti::Ubiquiti),
        Arc::new(tplink::Safeloader),
        Arc::new(tplink::TpLinkKernel),
        Arc::new(tplink::TpLinkVersion2::V2),
        Arc::new(tplink::TpLinkVersion2::V3),
        Arc::new(appimage::AppImage),
        Arc::new(sif::Sif),
        // Flash and disks.
        Arc::new(ubi::Ubi),
        // A hybrid ISO has partition tables too.
        Arc::new(iso::Iso),
        Arc::new(disk::GptDisk),
        Arc::new(disk::MbrDisk),
        // No telling magic.
        Arc::new(tplink::TpLinkVersion1),
    ]
}
