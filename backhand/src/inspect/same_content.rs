//! Whether two files have equal content, decoding only where their stored bytes differ.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use super::diff_side::DiffSide;
use super::difference::{Change, Difference};
use super::shared_content::{ContentMemo, ContentPlace};
use crate::error::{BackhandError, Damage, Result};
use crate::image::{Image, PieceBuffer, Pieces};
use crate::model::{Block, Metadata, Piece, Storage};
use crate::sync::lock;

/// Compares files of one image with files of another, from any number of threads.
pub(super) struct ContentComparer<'i, 'a, 'b> {
    pub old: DiffSide<'i, 'a>,
    pub new: DiffSide<'i, 'b>,
    same_codec: OnceLock<bool>,
    /// For pairs of fragment blocks, whether their stored bytes are equal.
    fragments: Mutex<HashMap<(u32, u32), bool>>,
    /// For pairs of hard-linked inodes, whether their content is equal, so that it is compared once.
    linked: Mutex<HashMap<(u64, u64), bool>>,
    /// The same for duplicates.
    shared: ContentMemo<(ContentPlace, ContentPlace), bool>,
}

/// The stored bytes of an old and of a new block. A thread reuses them from file to file.
pub(super) type StoredPair = [Vec<u8>; 2];

impl<'i, 'a, 'b> ContentComparer<'i, 'a, 'b> {
    pub fn new(old: &'i Image<'a>, new: &'i Image<'b>) -> Self {
        Self {
            old: DiffSide::new(old, "old"),
            new: DiffSide::new(new, "new"),
            same_codec: OnceLock::new(),
            fragments: Mutex::default(),
            linked: Mutex::default(),
            shared: ContentMemo::default(),
        }
    }

    /// Adds the change of content, if both sides of `pair` are files and have one.
    pub fn note_content(&self, pair: &mut Difference, scratch: &mut StoredPair) -> Result<()> {
        if let Some((old, new)) = pair.files() {
            let equal = self.equal(&old.metadata, &new.metadata, scratch);
            if !equal.map_err(|error| error.for_entry(&old.path))? {
                pair.changes.insert(0, Change::Content);
            }
        }
        Ok(())
    }

    fn equal(&self, old: &Metadata, new: &Metadata, scratch: &mut StoredPair) -> Result<bool> {
        if old.len() != new.len() {
            return Ok(false);
        }
        if !(old.is_linkable() && new.is_linkable()) {
            return self.compare_once(old, new, scratch);
        }
        let pair = (old.reference, new.reference);
        let known = lock(&self.linked).get(&pair).copied();
        let equal = known.map_or_else(|| self.compare_once(old, new, scratch), Ok)?;
        lock(&self.linked).insert(pair, equal);
        Ok(equal)
    }

    fn compare_once(
        &self,
        old: &Metadata,
        new: &Metadata,
        scratch: &mut StoredPair,
    ) -> Result<bool> {
        let old_place = self.old.place_of(old).map_err(|error| self.old.blame(error))?;
        let new_place = self.new.place_of(new).map_err(|error| self.new.blame(error))?;
        self.shared.get(old_place.zip(new_place), || self.compare(old, new, scratch))
    }

    /// Steps through both files at once. Their pieces need not line up, as block sizes may differ.
    fn compare(&self, old: &Metadata, new: &Metadata, scratch: &mut StoredPair) -> Result<bool> {
        let mut left = old.len();
        let mut old = LazyFile::new(&self.old, old)?;
        let mut new = LazyFile::new(&self.new, new)?;
        while left > 0 {
            let old_left = old.advance()?;
            let new_left = new.advance()?;
            let len = old_left.min(new_left);
            let is_aligned = old_left == new_left && old.done == 0 && new.done == 0;
            let is_stored_alike = match (old.piece.storage, new.piece.storage) {
                (Storage::Hole, Storage::Hole) => true,
                (Storage::Block(a), Storage::Block(b)) if is_aligned => {
                    self.stored_alike(&a, &b, scratch)?
                }
                (Storage::Tail(a), Storage::Tail(b)) if is_aligned && a.offset == b.offset => {
                    self.fragments_alike(a.fragment, b.fragment, scratch)?
                }
                _ => false,
            };
            // Different stored bytes may still expand to the same content.
            if !is_stored_alike && old.bytes(len)? != new.bytes(len)? {
                return Ok(false);
            }
            old.done += len;
            new.done += len;
            left -= len as u64;
        }
        Ok(true)
    }

    fn stored_alike(&self, old: &Block, new: &Block, [a, b]: &mut StoredPair) -> Result<bool> {
        if (old.stored_len, old.compressed) != (new.stored_len, new.compressed)
            || old.compressed && !self.same_codec()
        {
            return Ok(false);
        }
        self.old.read_stored(old, a)?;
        self.new.read_stored(new, b)?;
        Ok(a == b)
    }

    fn fragments_alike(&self, old: u32, new: u32, scratch: &mut StoredPair) -> Result<bool> {
        if let Some(known) = lock(&self.fragments).get(&(old, new)) {
            return Ok(*known);
        }
        let old_block = self.old.image.fragment_block(old).map_err(|it| self.old.blame(it))?;
        let new_block = self.new.image.fragment_block(new).map_err(|it| self.new.blame(it))?;
        let alike = self.stored_alike(&old_block, &new_block, scratch)?;
        lock(&self.fragments).insert((old, new), alike);
        Ok(alike)
    }

    /// Whether equal compressed bytes expand to equal content in both images.
    fn same_codec(&self) -> bool {
        *self.same_codec.get_or_init(|| {
            let old = self.old.image.kind();
            let mut new = self.new.image.kind();
            // How the records are laid out does not matter to the blocks.
            new.dialect = crate::kind::Dialect { framing: new.dialect.framing, ..old.dialect };
            old == new && self.old.image.compressor() == self.new.image.compressor()
        })
    }
}

/// A position in a file. A piece is expanded only when its bytes are asked for.
struct LazyFile<'s, 'i, 'a> {
    side: &'s DiffSide<'i, 'a>,
    pieces: Pieces<'a>,
    piece: Piece,
    /// How many bytes of `piece` have been compared.
    done: usize,
    is_expanded: bool,
    buffer: PieceBuffer,
}

impl<'s, 'i, 'a> LazyFile<'s, 'i, 'a> {
    fn new(side: &'s DiffSide<'i, 'a>, inode: &Metadata) -> Result<Self> {
        let file = inode.stored_file()?;
        let pieces = side.image.pieces(&file).map_err(|error| side.blame(error))?;
        let piece = Piece { offset: 0, len: 0, storage: Storage::Hole };
        Ok(Self {
            side,
            pieces,
            piece,
            done: 0,
            is_expanded: false,
            buffer: PieceBuffer::default(),
        })
    }

    /// Moves on if the piece is used up, and returns how many of its bytes are left.
    fn advance(&mut self) -> Result<usize> {
        if self.done == self.piece.len {
            let missing = || Err(BackhandError::damaged(Damage::BlockLength, "a block is missing"));
            let next = self.pieces.next().unwrap_or_else(missing);
            self.piece = next.map_err(|error| self.side.blame(error))?;
            self.done = 0;
            self.is_expanded = false;
        }
        Ok(self.piece.len - self.done)
    }

    /// The next `len` bytes of the piece.
    fn bytes(&mut self, len: usize) -> Result<&[u8]> {
        if !std::mem::replace(&mut self.is_expanded, true) {
            let expanded = self.side.expand(&self.piece, &mut self.buffer);
            expanded.map_err(|error| self.side.blame(error))?;
        }
        Ok(&self.buffer.bytes()[self.done..][..len])
    }
}
