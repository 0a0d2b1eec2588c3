//! The content of a file that can be read only once, and whose holes are known.

use std::io::Read;

use super::{Content, Tree};
use crate::error::Result;

pub(crate) struct SparseStream<'r> {
    pub size: u64,
    /// They ascend, and their bytes are what `data` yields.
    pub extents: Vec<SparseExtent>,
    pub data: &'r mut dyn Read,
}

/// A stretch of a file that is not a hole.
pub(crate) struct SparseExtent {
    pub offset: u64,
    pub len: u64,
}

/// What takes the files of an archive: each with its path, or with `None` if it is excluded and
/// kept only in case a hard link names it.
pub(crate) type ContentKeeper<'k> =
    dyn FnMut(Option<&[u8]>, SparseStream<'_>) -> Result<Content> + 'k;

impl Tree<'_> {
    /// Keeps `stream` in the plain spool.
    pub fn content_from_sparse(&mut self, stream: SparseStream<'_>) -> Result<Content> {
        let mut file = self.spool.begin(&self.cancellation);
        let mut end = 0;
        for extent in stream.extents {
            file.skip(extent.offset - end)?;
            end = extent.offset + file.append(&mut stream.data.take(extent.len))?;
        }
        file.skip(stream.size - end)?;
        Ok(Content::Spooled(file.finish()))
    }
}
