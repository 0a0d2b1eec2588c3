//! Reading a file at any offset, from any number of threads.

use std::sync::Arc;

use super::Image;
use super::caches::ContentKey;
use super::fragments::tail_range;
use crate::error::Result;
use crate::model::{Metadata, Piece, Storage};

impl Image<'_> {
    /// Fills `buffer` from `offset` in a regular file, and returns the number of bytes, which is less
    /// only at the end of the file.
    ///
    /// It keeps no position. Blocks go through the cache that all clones of the image share and that
    /// [`OpenOptions::cache_size`](crate::OpenOptions::cache_size) bounds, so threads that want the
    /// same block decode it once.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let image = backhand::Image::open(path)?;
    /// let file = image.metadata("/etc/hostname")?;
    /// let read = |offset| {
    ///     let mut buffer = [0; 3];
    ///     image.read_at(&file, &mut buffer, offset).map(|len| buffer[..len].to_vec())
    /// };
    /// let (start, end) = std::thread::scope(|scope| (scope.spawn(|| read(0)).join(), read(5)));
    /// assert_eq!([start.unwrap()?, end?], [&b"rou"[..], b"r\n"]);
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `file` is no regular file, or a block within the range cannot be read. Other blocks still can.
    pub fn read_at(&self, file: &Metadata, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let file = file.stored_file()?;
        let len = file.body.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut pieces = self.pieces_from(&file, offset.min(file.body.size))?;
        let mut filled = 0;
        while filled < len
            && let Some(piece) = pieces.next().transpose()?
        {
            let skipped = (offset + filled as u64 - piece.offset) as usize;
            let part = &mut buffer[filled..len.min(filled + piece.len - skipped)];
            self.read_part(&piece, skipped, part)?;
            filled += part.len();
        }
        Ok(filled)
    }

    /// Fills `part` from byte `skipped` of a piece, through the cache.
    pub(crate) fn read_part(&self, piece: &Piece, skipped: usize, part: &mut [u8]) -> Result<()> {
        if let Storage::Tail(tail) = piece.storage {
            return self.fragment(tail.fragment, part.len())?.read(tail, piece.len, skipped, part);
        }
        match self.cached_piece(piece)? {
            Some((expanded, start)) => {
                part.copy_from_slice(&expanded[start + skipped..][..part.len()])
            }
            None => part.fill(0),
        }
        Ok(())
    }

    /// The expanded block that holds a piece, and where the piece starts in it. A hole has none.
    /// It uses the cache alone, so that a mount, which may live for months, fills no temporary file.
    pub(crate) fn cached_piece(&self, piece: &Piece) -> Result<Option<(Arc<Vec<u8>>, usize)>> {
        Ok(match piece.storage {
            Storage::Hole => None,
            Storage::Tail(tail) => {
                let load = || self.expand_fragment(tail.fragment);
                let fragment = self.cached(ContentKey::Fragment(tail.fragment), load)?;
                let start = tail_range(fragment.len(), tail, piece.len)?.start;
                Some((fragment, start))
            }
            Storage::Block(block) => {
                let load = || {
                    let mut plain = vec![0; piece.len];
                    self.read_piece(piece, &mut plain).map(|()| plain)
                };
                Some((self.cached(ContentKey::Data(block, piece.len), load)?, 0))
            }
        })
    }

    /// Drops a piece's own block from the cache, for a reader who will not come back to it.
    #[cfg(all(target_os = "linux", target_has_atomic = "64", feature = "mount"))]
    pub(crate) fn forget_piece(&self, piece: &Piece) {
        if let Storage::Block(block) = piece.storage {
            self.0.caches.content_blocks.forget(ContentKey::Data(block, piece.len));
        }
    }
}
