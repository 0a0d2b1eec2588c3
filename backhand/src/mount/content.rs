//! A range of a file as the cached blocks that hold it, which go to the kernel without another copy.

use std::io::IoSlice;
use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::image::Image;
use crate::model::Metadata;

const MIN_STREAMED_LEN: u64 = 64 << 10;

pub(super) struct CachedRange(Vec<(Arc<Vec<u8>>, Range<usize>)>);

impl CachedRange {
    /// All of `range` that lies within the file, or an error: the kernel would take a short answer
    /// for the end of the file. For a reader that goes `in_order`, the blocks that this uses up leave
    /// the cache, since the kernel keeps them from now on.
    pub fn of(
        image: &Image<'_>,
        file: &Metadata,
        range: Range<u64>,
        in_order: bool,
    ) -> Result<Self> {
        let end = range.end.min(file.len());
        let mut position = range.start.min(end);
        image.output_budget().spend(end - position)?;
        let mut pieces = image.pieces_from(&file.stored_file()?, position)?;
        let mut parts = Vec::new();
        while position < end
            && let Some(piece) = pieces.next().transpose()?
        {
            let len = (piece.end().min(end) - position) as usize;
            let skipped = (position - piece.offset) as usize;
            parts.push(match image.cached_piece(&piece)? {
                Some((block, start)) => (block, start + skipped..start + skipped + len),
                None => (Arc::new(vec![0; len]), 0..len),
            });
            position += len as u64;
            // Short reads may be random ones that only happen to lie close together.
            if in_order && position == piece.end() && range.end - range.start >= MIN_STREAMED_LEN {
                image.forget_piece(&piece);
            }
        }
        Ok(Self(parts))
    }

    pub fn slices(&self) -> Vec<IoSlice<'_>> {
        self.0.iter().map(|(block, range)| IoSlice::new(&block[range.clone()])).collect()
    }
}
