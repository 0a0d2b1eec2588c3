//! The built-in wrappers, a file each.

mod appimage;
mod avm;
mod tplink;
mod trx;
mod uimage;

use std::sync::Arc;

use super::Wrapper;

/// In the order in which they are asked. A trailer covers the headers before it, so trailers come
/// first, and formats without a telling magic last.
pub(super) fn built_in() -> Vec<Arc<dyn Wrapper>> {
    vec![
        Arc::new(avm::Avm),
        Arc::new(trx::Trx),
        Arc::new(uimage::UImage),
        Arc::new(appimage::AppImage),
        Arc::new(tplink::TpLink),
    ]
}
