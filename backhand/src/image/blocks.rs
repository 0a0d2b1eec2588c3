//! Expanding one stored block, directly or through the cache.

use std::cell::RefCell;
use std::sync::Arc;

use super::Image;
use super::caches::ContentKey;
use crate::error::{BackhandError, Damage, Result};
use crate::model::Block;

impl Image<'_> {
    /// Expands a stored block into `plain`, and returns its length.
    pub(crate) fn expand(&self, block: &Block, plain: &mut [u8], what: &str) -> Result<usize> {
        thread_local! {
            static STORED: RefCell<Vec<u8>> = RefCell::default();
        }
        let len = block.stored_len as usize;
        let too_long = || {
            BackhandError::damaged(Damage::BlockLength, format!("{what} is too long"))
                .at(block.position)
        };
        if !block.compressed {
            self.window().read(plain.get_mut(..len).ok_or_else(too_long)?, block.position, what)?;
            return Ok(len);
        }
        // Some vendors' writers store a block compressed even if that made it longer. The bound keeps
        // a tiny file from making us read megabytes.
        if len > 2 * plain.len().max(self.block_size().min(32 << 10) as usize) {
            return Err(too_long());
        }
        // The input may itself be a file inside another image, whose read comes back here. So the
        // buffer is taken out instead of being borrowed.
        let mut buffer = STORED.take();
        buffer.resize(len.max(buffer.len()), 0);
        let stored = &mut buffer[..len];
        let result = self.window().read(stored, block.position, what);
        let result = result.and_then(|()| self.decode(stored, plain));
        STORED.set(buffer);
        result.map_err(|error| error.at(block.position))
    }

    pub(super) fn cached(
        &self,
        key: ContentKey,
        load: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Arc<Vec<u8>>> {
        let cached = self.0.caches.content_blocks.get(key, || match load() {
            Err(damage @ BackhandError::Corrupt { .. }) => Ok(Err(damage)),
            other => other.map(|plain| Ok(Arc::new(plain))),
        })?;
        (*cached).as_ref().map(Arc::clone).map_err(BackhandError::duplicate)
    }
}
