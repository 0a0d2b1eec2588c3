//! The blocks of a file: where they lie, and what they expand to.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Cursor, Image};
use crate::error::{BackhandError, Damage, Result};
use crate::model::{Block, FileBody, MetaPosition, Metadata, Tail};

const BLOCK_LIST: &str = "a block list";

/// A block of a file, and the part of the file that it holds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    pub block: Block,
    pub offset: u64,
    pub len: usize,
}

/// Reads a file's block list as it goes, since the list can be far larger than the image.
#[derive(Clone)]
pub(crate) struct Spans<'a> {
    cursor: Cursor<'a>,
    size: u64,
    offset: u64,
    position: u64,
    remaining: u64,
}

impl Spans<'_> {
    /// The offset in the file of the next block.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// A copy that keeps no metadata block alive.
    pub fn detached(&self) -> Self {
        let cursor = self.cursor.image().cursor(self.cursor.position(), BLOCK_LIST);
        Self { cursor, ..*self }
    }

    fn read(&mut self) -> Result<Span> {
        let dialect = *self.cursor.image().dialect();
        let block = dialect.read_block(&mut self.cursor, self.position)?;
        let image = self.cursor.image();
        if !block.is_hole() {
            image.window().check(block.position, block.stored_len.into(), "a data block")?;
        }
        let len = (self.size - self.offset).min(image.block_size().into());
        let span = Span { block, offset: self.offset, len: len as usize };
        self.offset += len;
        self.position += u64::from(block.stored_len);
        Ok(span)
    }
}

impl Iterator for Spans<'_> {
    type Item = Result<Span>;

    fn next(&mut self) -> Option<Self::Item> {
        self.remaining = self.remaining.checked_sub(1)?;
        Some(self.read().inspect_err(|_| self.remaining = 0))
    }
}

/// The end of a file, within its expanded fragment block.
pub(crate) fn tail_in(fragment: &[u8], tail: Tail, len: usize) -> Result<&[u8]> {
    fragment.get(tail.offset as usize..).and_then(|rest| rest.get(..len)).ok_or_else(|| {
        BackhandError::damaged(
            Damage::BlockLength,
            format!("the file's end lies outside fragment {}", tail.fragment),
        )
    })
}

impl<'a> Image<'a> {
    /// The blocks of a regular file, without its tail.
    pub(crate) fn spans(&self, metadata: &Metadata) -> Result<Spans<'a>> {
        self.spans_at(metadata.file().ok_or(BackhandError::NotAFile)?, metadata.trailer)
    }

    pub(crate) fn spans_at(&self, file: &FileBody, list: MetaPosition) -> Result<Spans<'a>> {
        let remaining = file.block_count(self.block_size());
        // No stored byte expands to more than a metadata block, so such a list cannot exist.
        let table_len = self.superblock().dir_table - self.superblock().inode_table;
        if remaining / 4096 > table_len {
            let fault = format!("a size of {} bytes needs more blocks than are listed", file.size);
            return Err(BackhandError::damaged(Damage::BlockLength, fault));
        }
        self.metadata_budget().spend(remaining.saturating_mul(4))?;
        let cursor = self.cursor(list, BLOCK_LIST);
        Ok(Spans { cursor, size: file.size, offset: 0, position: file.start, remaining })
    }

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
        // Some vendors' writers keep a block that grew, but no tiny file may cost megabytes.
        if len > 2 * plain.len().max(self.block_size().min(32 << 10) as usize) {
            return Err(too_long());
        }
        // Taken, not borrowed: the source may itself be a file inside another image.
        let mut buffer = STORED.take();
        buffer.resize(len.max(buffer.len()), 0);
        let stored = &mut buffer[..len];
        let result = self.window().read(stored, block.position, what);
        let result = result.and_then(|()| self.decode(stored, plain));
        STORED.set(buffer);
        result.map_err(|error| error.at(block.position))
    }

    /// Fills `plain`, which is as long as the span.
    pub(crate) fn read_span(&self, span: &Span, plain: &mut [u8]) -> Result<()> {
        if span.block.is_hole() {
            plain.fill(0);
            return Ok(());
        }
        let len = self.expand(&span.block, plain, "a data block")?;
        if len != span.len {
            let fault = format!("a data block expands to {len} bytes instead of {}", span.len);
            return Err(BackhandError::damaged(Damage::BlockLength, fault).at(span.block.position));
        }
        Ok(())
    }

    /// Whether the cache can hold all fragment blocks at once.
    #[cfg(unix)]
    pub(crate) fn caches_every_fragment(&self) -> bool {
        self.superblock().frag_count as usize <= self.0.caches.fragments.capacity()
    }

    #[cfg(unix)]
    pub(crate) fn forget_fragment(&self, number: u32) {
        self.0.caches.fragments.forget(number.into());
    }

    /// An expanded fragment block, through the cache.
    pub(crate) fn fragment(&self, number: u32) -> Result<Arc<Vec<u8>>> {
        let load = || {
            let mut plain = vec![0; self.block_size() as usize];
            let len = self.expand(&self.fragment_block(number)?, &mut plain, "a fragment block")?;
            plain.truncate(len);
            Ok(Arc::new(plain))
        };
        let cached = self.0.caches.fragments.get(number.into(), || match load() {
            Err(damage @ BackhandError::Corrupt { .. }) => Ok(Err(damage)),
            other => other.map(Ok),
        })?;
        (*cached).as_ref().map(Arc::clone).map_err(BackhandError::duplicate)
    }
}
