//! Whether two files have equal content, decoding only where their stored bytes differ.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::error::{BackhandError, Damage, Result};
use crate::image::{Image, Meter, Span, tail_in};
use crate::model::{Block, Metadata, Tail};
use crate::sync::lock;

/// One of the two images. Its errors say which.
pub(super) struct Side<'i, 'a> {
    image: &'i Image<'a>,
    name: &'static str,
    meter: Mutex<Meter>,
}

impl Side<'_, '_> {
    pub fn blame(&self, mut error: BackhandError) -> BackhandError {
        let mut cause = &mut error;
        while let BackhandError::Entry { error, .. } = cause {
            cause = error;
        }
        if let BackhandError::Corrupt { what, .. } = cause {
            *what = format!("in the {} one, {what}", self.name);
        }
        error
    }

    fn read_stored(&self, block: &Block, buffer: &mut Vec<u8>) -> Result<()> {
        let (len, window) = (block.stored_len, self.image.window());
        lock(&self.meter).output.spend(len.into())?;
        buffer.resize(len as usize, 0);
        window.read(buffer, block.position, "a block").map_err(|error| self.blame(error))
    }
}

/// Compares files of one image with files of another, from any number of threads.
pub(super) struct ContentComparer<'i, 'a, 'b> {
    pub old: Side<'i, 'a>,
    pub new: Side<'i, 'b>,
    same_codec: OnceLock<bool>,
    /// For pairs of fragment blocks, whether their stored bytes are equal.
    fragments: Mutex<HashMap<(u32, u32), bool>>,
    /// For pairs of inodes that have several names, the answer.
    linked: Mutex<HashMap<(u64, u64), bool>>,
}

/// The stored bytes of an old and of a new block. A thread reuses them from file to file.
pub(super) type Scratch = [Vec<u8>; 2];

impl<'i, 'a, 'b> ContentComparer<'i, 'a, 'b> {
    pub fn new(old: &'i Image<'a>, new: &'i Image<'b>) -> Self {
        Self {
            old: Side { image: old, name: "old", meter: Meter::new(old).into() },
            new: Side { image: new, name: "new", meter: Meter::new(new).into() },
            same_codec: OnceLock::new(),
            fragments: Mutex::default(),
            linked: Mutex::default(),
        }
    }

    pub fn equal(&self, old: &Metadata, new: &Metadata, scratch: &mut Scratch) -> Result<bool> {
        if old.len() != new.len() {
            return Ok(false);
        }
        if !(old.is_linkable() && new.is_linkable()) {
            return self.compare(old, new, scratch);
        }
        let pair = (old.reference, new.reference);
        let known = lock(&self.linked).get(&pair).copied();
        let equal = known.map_or_else(|| self.compare(old, new, scratch), Ok)?;
        lock(&self.linked).insert(pair, equal);
        Ok(equal)
    }

    fn compare(&self, old: &Metadata, new: &Metadata, scratch: &mut Scratch) -> Result<bool> {
        let (mut left, mut old, mut new) =
            (old.len(), pieces(&self.old, old)?, pieces(&self.new, new)?);
        while left > 0 {
            let (old_left, new_left) = (old.advance()?, new.advance()?);
            let len = old_left.min(new_left);
            let is_aligned = old_left == new_left && old.done == 0 && new.done == 0;
            let equal = match (old.piece, new.piece) {
                (Piece::Hole, Piece::Hole) => true,
                (Piece::Stored(a), Piece::Stored(b)) if is_aligned => {
                    self.stored_alike(&a.block, &b.block, scratch)?
                }
                (Piece::Tail(a), Piece::Tail(b)) if is_aligned && a.offset == b.offset => {
                    self.fragments_alike(a.fragment, b.fragment, scratch)?
                }
                _ => false,
            };
            if !equal && old.bytes(len)? != new.bytes(len)? {
                return Ok(false);
            }
            (old.done, new.done, left) = (old.done + len, new.done + len, left - len as u64);
        }
        Ok(true)
    }

    fn stored_alike(&self, old: &Block, new: &Block, [a, b]: &mut Scratch) -> Result<bool> {
        if (old.stored_len, old.compressed) != (new.stored_len, new.compressed)
            || old.compressed && !self.same_codec()
        {
            return Ok(false);
        }
        self.old.read_stored(old, a)?;
        self.new.read_stored(new, b)?;
        Ok(a == b)
    }

    fn fragments_alike(&self, old: u32, new: u32, scratch: &mut Scratch) -> Result<bool> {
        if let Some(known) = lock(&self.fragments).get(&(old, new)) {
            return Ok(*known);
        }
        let old_block = self.old.image.fragment_block(old).map_err(|it| self.old.blame(it))?;
        let new_block = self.new.image.fragment_block(new).map_err(|it| self.new.blame(it))?;
        let alike = self.stored_alike(&old_block, &new_block, scratch)?;
        lock(&self.fragments).insert((old, new), alike);
        Ok(alike)
    }

    fn same_codec(&self) -> bool {
        *self.same_codec.get_or_init(|| {
            let (old, mut new) = (self.old.image.kind(), self.new.image.kind());
            // How the records are laid out does not matter to the blocks.
            new.dialect = crate::kind::Dialect { framing: new.dialect.framing, ..old.dialect };
            old == new && self.old.image.compressor() == self.new.image.compressor()
        })
    }
}

#[derive(Clone, Copy)]
enum Piece {
    Hole,
    Stored(Span),
    Tail(Tail),
}

/// A file, piece by piece. A piece is expanded only when its bytes are asked for.
struct Pieces<'s, 'i, 'a, S> {
    side: &'s Side<'i, 'a>,
    /// Each piece and its length.
    source: S,
    piece: Piece,
    len: usize,
    done: usize,
    is_expanded: bool,
    block: Vec<u8>,
    fragment: Option<Arc<Vec<u8>>>,
}

fn pieces<'s, 'i, 'a>(
    side: &'s Side<'i, 'a>,
    file: &Metadata,
) -> Result<Pieces<'s, 'i, 'a, impl Iterator<Item = Result<(Piece, usize)>> + use<'a>>> {
    let (body, block_size) = (file.file().ok_or(BackhandError::NotAFile)?, side.image.block_size());
    let mut spans = None;
    if body.block_count(block_size) > 0 {
        spans = Some(side.image.spans(file).map_err(|error| side.blame(error))?);
        lock(&side.meter).block_list(file)?;
    }
    let piece =
        |it: Span| (if it.block.is_hole() { Piece::Hole } else { Piece::Stored(it) }, it.len);
    let tail = body.tail.map(|tail| Ok((Piece::Tail(tail), body.tail_len(block_size))));
    Ok(Pieces {
        side,
        source: spans.into_iter().flatten().map(move |span| span.map(piece)).chain(tail),
        piece: Piece::Hole,
        len: 0,
        done: 0,
        is_expanded: false,
        block: Vec::new(),
        fragment: None,
    })
}

impl<S: Iterator<Item = Result<(Piece, usize)>>> Pieces<'_, '_, '_, S> {
    /// Moves on if the piece is used up, and returns how many of its bytes are left.
    fn advance(&mut self) -> Result<usize> {
        if self.done == self.len {
            let missing = || Err(BackhandError::damaged(Damage::BlockLength, "a block is missing"));
            let next = self.source.next().unwrap_or_else(missing);
            (self.piece, self.len) = next.map_err(|error| self.side.blame(error))?;
            (self.done, self.is_expanded) = (0, false);
        }
        Ok(self.len - self.done)
    }

    /// The next `len` bytes of the piece.
    fn bytes(&mut self, len: usize) -> Result<&[u8]> {
        if !std::mem::replace(&mut self.is_expanded, true) {
            self.expand().map_err(|error| self.side.blame(error))?;
        }
        let whole = match (self.piece, &self.fragment) {
            (Piece::Tail(tail), Some(fragment)) => {
                tail_in(fragment, tail, self.len).map_err(|error| self.side.blame(error))?
            }
            _ => &self.block,
        };
        Ok(&whole[self.done..][..len])
    }

    fn expand(&mut self) -> Result<()> {
        let Side { image, meter, .. } = self.side;
        lock(meter).output.spend(self.len as u64)?;
        self.block.resize(self.len, 0);
        match self.piece {
            Piece::Hole => self.block.fill(0),
            Piece::Stored(span) => image.read_span(&span, &mut self.block)?,
            Piece::Tail(tail) => {
                lock(meter).fragment(tail.fragment)?;
                self.fragment = Some(image.fragment(tail.fragment)?);
            }
        }
        Ok(())
    }
}
