//! A file as a row of pieces: the one place that puts its blocks and its tail together.

use std::ops::Range;
use std::sync::Arc;

use super::caches::Checkpoint;
use super::fragments::{Fragment, tail_range};
use super::{Cursor, Image};
use crate::error::{BackhandError, Damage, Result};
use crate::model::{Piece, Storage, StoredFile};
use crate::sync::lock;

const BLOCK_LIST: &str = "a block list";
/// How many blocks lie between two checkpoints at least, and how many checkpoints a file has at most.
const MIN_CHECKPOINT_STRIDE: u64 = 64;
const MAX_CHECKPOINTS: u64 = 1024;

/// The pieces of a file in order. It reads the block list as it goes, since that can expand to far
/// more than the image's size, and ends at the first error.
pub(crate) struct Pieces<'a> {
    list: Cursor<'a>,
    size: u64,
    /// Where the next block begins in the file.
    offset: u64,
    /// Where it is stored. The list has only lengths, as a file's blocks lie back to back.
    position: u64,
    blocks_left: u64,
    tail: Option<Piece>,
}

impl Pieces<'_> {
    /// Only the blocks and holes.
    pub fn without_tail(self) -> Self {
        Self { tail: None, ..self }
    }

    /// Where the next piece begins in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint { list: self.list.position(), position: self.position }
    }

    /// Passes over blocks. Even they must be read, because only their lengths lead to the next one.
    fn skip_blocks(&mut self, count: u64) -> Result<()> {
        self.by_ref().take(count as usize).try_for_each(|piece| piece.map(drop))
    }

    fn next_block(&mut self) -> Result<Piece> {
        let dialect = *self.list.image().dialect();
        let block = dialect.read_block(&mut self.list, self.position)?;
        let image = self.list.image();
        let storage = if block.is_hole() {
            Storage::Hole
        } else {
            image.window().check(block.position, block.stored_len.into(), "a data block")?;
            Storage::Block(block)
        };
        let len = (self.size - self.offset).min(image.block_size().into()) as usize;
        let piece = Piece { offset: self.offset, len, storage };
        self.offset = piece.end();
        self.position += u64::from(block.stored_len);
        Ok(piece)
    }
}

impl Iterator for Pieces<'_> {
    type Item = Result<Piece>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.blocks_left == 0 {
            return self.tail.take().map(Ok);
        }
        self.blocks_left -= 1;
        Some(self.next_block().inspect_err(|_| {
            self.blocks_left = 0;
            self.tail = None;
        }))
    }
}

/// Holds one expanded piece. A tail is not copied out of its cached fragment block.
#[derive(Default)]
pub(crate) struct PieceBuffer {
    own: Vec<u8>,
    shared: Option<(Arc<Vec<u8>>, Range<usize>)>,
}

impl PieceBuffer {
    pub fn load(&mut self, image: &Image<'_>, piece: &Piece) -> Result<&[u8]> {
        self.shared = None;
        let Storage::Tail(tail) = piece.storage else {
            self.own.resize(piece.len, 0);
            return image.read_piece(piece, &mut self.own).map(|()| self.bytes());
        };
        match image.fragment(tail.fragment, piece.len)? {
            Fragment::Cached(plain) => {
                let range = tail_range(plain.len(), tail, piece.len)?;
                self.shared = Some((plain, range));
            }
            spilled => drop(spilled.tail(tail, piece.len, &mut self.own)?),
        }
        Ok(self.bytes())
    }

    /// What was loaded last.
    pub fn bytes(&self) -> &[u8] {
        self.shared.as_ref().map_or(&self.own, |(fragment, range)| &fragment[range.clone()])
    }
}

impl<'a> Image<'a> {
    #[inline(always)]
    pub(crate) fn pieces(&self, file: &StoredFile) -> Result<Pieces<'a>> {
        let blocks_left = file.body.block_count(self.block_size());
        // One stored byte expands to 8 KiB of metadata at most, which lists 4,096 blocks at most.
        let table_len = self.superblock().dir_table - self.superblock().inode_table;
        if blocks_left / 4096 > table_len {
            let size = file.body.size;
            let fault = format!("a size of {size} bytes needs more blocks than are listed");
            return Err(BackhandError::damaged(Damage::Inode, fault));
        }
        self.metadata_budget().spend(blocks_left.saturating_mul(4))?;
        Ok(Pieces {
            list: self.cursor(file.block_list, BLOCK_LIST),
            size: file.body.size,
            offset: 0,
            position: file.body.start,
            blocks_left,
            tail: file.body.tail_piece(self.block_size()),
        })
    }

    /// The pieces from the one that holds the byte at `offset` on, which lies within the file.
    pub(crate) fn pieces_from(&self, file: &StoredFile, offset: u64) -> Result<Pieces<'a>> {
        let mut pieces = self.pieces(file)?;
        let block_size = u64::from(self.block_size());
        let wanted = offset / block_size;
        if wanted >= pieces.blocks_left {
            return Ok(Pieces { blocks_left: 0, offset: wanted * block_size, ..pieces });
        }
        let stride = pieces.blocks_left.div_ceil(MAX_CHECKPOINTS).max(MIN_CHECKPOINT_STRIDE);
        let nearest = (wanted / stride) as usize;
        if nearest > 0 {
            let known = self
                .0
                .caches
                .checkpoints
                .get((file.block_list, file.body.start, file.body.size), || {
                    Ok(vec![pieces.checkpoint()].into())
                })?;
            let mut known = lock(&known);
            let resumed = nearest.min(known.len() - 1);
            pieces.list.seek(known[resumed].list);
            pieces.position = known[resumed].position;
            pieces.offset = resumed as u64 * stride * block_size;
            pieces.blocks_left -= resumed as u64 * stride;
            while known.len() <= nearest {
                pieces.skip_blocks(stride)?;
                known.push(pieces.checkpoint());
            }
        }
        pieces.skip_blocks(wanted % stride).map(|()| pieces)
    }

    /// Fills `plain`, which is as long as the piece.
    pub(crate) fn read_piece(&self, piece: &Piece, plain: &mut [u8]) -> Result<()> {
        match piece.storage {
            Storage::Hole => plain.fill(0),
            Storage::Tail(tail) => {
                self.fragment(tail.fragment, piece.len)?.read(tail, piece.len, 0, plain)?;
            }
            Storage::Block(block) => {
                let len = self.expand(&block, plain, "a data block")?;
                if len != piece.len {
                    let fault =
                        format!("a data block expands to {len} bytes instead of {}", piece.len);
                    return Err(
                        BackhandError::damaged(Damage::BlockLength, fault).at(block.position)
                    );
                }
            }
        }
        Ok(())
    }
}
