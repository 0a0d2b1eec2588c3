//! Keeps the content of an archive in compressed chunks until the image is written.
//!
//! A chunk is one block of a file, or a group of tails. Many chunks are final: they are what the
//! image will store, and need only be copied. The others are compressed quickly, to save space.

use std::collections::HashMap;
use std::ops::Range;

use super::{Digest, ReadyBlock, Spool, digest_of};
use crate::cache::Cache;
use crate::codec::Decoder;
use crate::error::{BackhandError, Result};
use crate::model::Tail;

/// How many bytes of expanded groups are kept at most.
const MAX_CACHED_BYTES: usize = 32 << 20;

/// A file in a [`CompressedSpool`].
#[derive(Debug, Clone)]
pub(crate) struct CompressedFile {
    pub size: u64,
    /// Ascending. What lies between them is zeros.
    pub pieces: Box<[CompressedPiece]>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct CompressedPiece {
    pub offset: u64,
    pub len: u32,
    pub place: PiecePlace,
}

impl CompressedPiece {
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + u64::from(self.len)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum PiecePlace {
    /// The whole chunk of this number.
    Chunk(u32),
    /// A number in [`CompressedSpool::tails`].
    Tail(u32),
}

struct Chunk {
    position: u64,
    stored_len: u32,
    plain_len: u32,
    is_compressed: bool,
    is_copied: bool,
    is_final: bool,
}

pub(crate) struct CompressedSpool {
    bytes: Spool,
    chunks: Vec<Chunk>,
    /// For each tail, the chunk of its group and its offset there.
    pub tails: Vec<Tail>,
    /// For each tail, unless duplicates are not looked for.
    pub tail_digests: Vec<Digest>,
    /// The groups that are final, and so may be fragment blocks of the image.
    final_groups: HashMap<Digest, u32>,
    final_decoder: Decoder,
    quick_decoder: Decoder,
    groups: Cache<u32, Vec<u8>>,
}

impl CompressedSpool {
    pub fn new(bytes: Spool, final_decoder: Decoder, quick_decoder: Decoder) -> Self {
        Self {
            bytes,
            chunks: Vec::new(),
            tails: Vec::new(),
            tail_digests: Vec::new(),
            final_groups: HashMap::new(),
            final_decoder,
            quick_decoder,
            groups: Cache::new(0, 1),
        }
    }

    /// Adds the next chunk. `group` is the digest of a final group.
    pub fn push(
        &mut self,
        block: &ReadyBlock,
        plain_len: usize,
        is_final: bool,
        group: Option<Digest>,
    ) -> Result<()> {
        self.final_groups.extend(group.map(|digest| (digest, self.chunks.len() as u32)));
        self.chunks.push(Chunk {
            position: self.bytes.push(&block.bytes)?,
            stored_len: block.bytes.len() as u32,
            plain_len: plain_len as u32,
            is_compressed: block.is_compressed,
            is_copied: block.is_copied,
            is_final,
        });
        Ok(())
    }

    /// Makes room for reading from `count` groups of up to `len` bytes by turns.
    pub fn cache_groups(&mut self, count: usize, len: usize) {
        self.groups = Cache::new(count.saturating_mul(len).min(MAX_CACHED_BYTES), len);
    }

    fn chunk(&self, number: u32) -> Result<(&Chunk, ReadyBlock)> {
        let chunk = self.chunks.get(number as usize).ok_or_else(incomplete)?;
        let mut bytes = vec![0; chunk.stored_len as usize];
        self.bytes.read(&mut bytes, chunk.position)?;
        let Chunk { is_compressed, is_copied, .. } = *chunk;
        Ok((chunk, ReadyBlock { bytes, is_compressed, is_copied }))
    }

    /// The piece as the image will store it, if it is a block and final.
    pub(super) fn final_block(&self, piece: &CompressedPiece) -> Result<Option<ReadyBlock>> {
        let PiecePlace::Chunk(number) = piece.place else { return Ok(None) };
        let (chunk, block) = self.chunk(number)?;
        Ok(chunk.is_final.then_some(block))
    }

    /// The fragment block of this content, if it was foreseen.
    pub fn final_fragment(&self, plain: &[u8]) -> Result<Option<ReadyBlock>> {
        if self.final_groups.is_empty() {
            return Ok(None);
        }
        let number = self.final_groups.get(&digest_of(plain));
        number.map(|number| Ok(self.chunk(*number)?.1)).transpose()
    }

    fn expand(&self, number: u32) -> Result<Vec<u8>> {
        let (chunk, block) = self.chunk(number)?;
        if !chunk.is_compressed {
            return Ok(block.bytes);
        }
        let decoder = if chunk.is_final { &self.final_decoder } else { &self.quick_decoder };
        let mut plain = vec![0; chunk.plain_len as usize];
        let len = decoder.decode(&block.bytes, &mut plain)?;
        (len == plain.len()).then_some(plain).ok_or_else(incomplete)
    }

    /// Fills `buffer` from byte `skipped` of the piece.
    pub(super) fn read(&self, place: PiecePlace, skipped: usize, buffer: &mut [u8]) -> Result<()> {
        let (number, start) = match place {
            PiecePlace::Chunk(number) => (number, skipped),
            PiecePlace::Tail(number) => {
                let tail = self.tails.get(number as usize).ok_or_else(incomplete)?;
                (tail.fragment, tail.offset as usize + skipped)
            }
        };
        let chunk = self.chunks.get(number as usize).ok_or_else(incomplete)?;
        if !chunk.is_compressed {
            return Ok(self.bytes.read(buffer, chunk.position + start as u64)?);
        }
        let plain = match place {
            PiecePlace::Chunk(_) => self.expand(number)?.into(),
            PiecePlace::Tail(_) => self.groups.get(number, || self.expand(number))?,
        };
        buffer.copy_from_slice(plain.get(start..start + buffer.len()).ok_or_else(incomplete)?);
        Ok(())
    }
}

pub(super) fn incomplete() -> BackhandError {
    BackhandError::invalid("the archive that this content comes from was not read to its end")
}
