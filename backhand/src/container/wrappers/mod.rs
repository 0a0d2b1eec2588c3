//! The built-in wrappers, a file each.

mod appimage;
mod archive;
mod avm;
mod compressed;
mod fit;
mod fwtool;
mod tplink;
mod trailer;
mod trx;
mod ubi;
mod uimage;

use std::sync::Arc;

use super::Wrapper;

/// In the order in which they are asked. A trailer covers the headers before it, so trailers come
/// first, and formats without a telling magic last.
pub(super) fn built_in() -> Vec<Arc<dyn Wrapper>> {
    vec![
        // Trailers.
        Arc::new(fwtool::Fwtool),
        Arc::new(avm::Avm),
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
        Arc::new(appimage::AppImage),
        // Flash and disks.
        Arc::new(ubi::Ubi),
        // No telling magic.
        Arc::new(tplink::TpLink),
    ]
}
