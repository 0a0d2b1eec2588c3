//! Metadata as one stream of bytes across its blocks.

use std::sync::Arc;

use super::Image;
use super::caches::MetadataBlock;
use crate::error::{BackhandError, Damage, Result};
use crate::format::RecordSource;
use crate::limits::note_effort;
use crate::model::{Block, METADATA_SIZE, MetaPosition};

impl<'a> Image<'a> {
    /// Where the payload of the metadata block at `position` lies. Two bytes in front of it give its
    /// length, and whether it is compressed.
    pub(crate) fn metadata_payload(&self, position: u64, what: &str) -> Result<Block> {
        let mut header = [0; 2];
        self.window().read(&mut header, position, what)?;
        let (len, compressed) = self.dialect().parse_metadata_header(header);
        if !(1..=METADATA_SIZE).contains(&len) {
            let fault = format!("the metadata block of {what} claims {len} bytes");
            return Err(BackhandError::damaged(Damage::MetadataBlock, fault).at(position));
        }
        let position = position + self.dialect().metadata_header_len() as u64;
        Ok(Block { position, stored_len: len as u32, compressed })
    }

    /// `what` names the content in errors.
    pub(crate) fn metadata_block(&self, position: u64, what: &str) -> Result<Arc<MetadataBlock>> {
        self.0.caches.metadata_blocks.get(position, || {
            note_effort(METADATA_SIZE);
            let payload = self.metadata_payload(position, what)?;
            let mut bytes = vec![0; METADATA_SIZE];
            let len = self.expand(&payload, &mut bytes, what)?;
            if len == 0 {
                return Err(BackhandError::damaged(
                    Damage::MetadataBlock,
                    "a metadata block is empty",
                )
                .at(position));
            }
            bytes.truncate(len);
            Ok(MetadataBlock { bytes, next: payload.position + u64::from(payload.stored_len) })
        })
    }

    pub(crate) fn cursor(&self, position: MetaPosition, what: &'static str) -> Cursor<'a> {
        let offset = position.offset.into();
        Cursor { image: self.clone(), what, block: position.block, offset, loaded: None }
    }
}

/// Reads records, which may run on from one metadata block into the next.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    image: Image<'a>,
    what: &'static str,
    block: u64,
    offset: usize,
    loaded: Option<Arc<MetadataBlock>>,
}

impl<'a> Cursor<'a> {
    pub fn image(&self) -> &Image<'a> {
        &self.image
    }

    /// Where the next record begins. After a block's last byte this is still in that block.
    pub fn position(&self) -> MetaPosition {
        MetaPosition { block: self.block, offset: self.offset as u16 }
    }

    pub fn seek(&mut self, position: MetaPosition) {
        if position.block != self.block {
            (self.block, self.loaded) = (position.block, None);
        }
        self.offset = position.offset.into();
    }

    #[cold]
    fn fill_across_blocks(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let block = match self.loaded.take() {
                Some(block) => block,
                None => self.image.metadata_block(self.block, self.what)?,
            };
            let rest = block.bytes.get(self.offset..).ok_or_else(|| {
                let fault = format!("{} begins beyond the end of its block", self.what);
                BackhandError::damaged(Damage::MetadataBlock, fault).at(self.block)
            })?;
            if rest.is_empty() {
                note_effort(METADATA_SIZE);
                (self.block, self.offset) = (block.next, 0);
                continue;
            }
            let (head, tail) = buffer.split_at_mut(rest.len().min(buffer.len()));
            head.copy_from_slice(&rest[..head.len()]);
            self.offset += head.len();
            buffer = tail;
            self.loaded = Some(block);
        }
        Ok(())
    }
}

impl RecordSource for Cursor<'_> {
    #[inline]
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let end = self.offset + buffer.len();
        match self.loaded.as_ref().and_then(|block| block.bytes.get(self.offset..end)) {
            Some(bytes) => {
                buffer.copy_from_slice(bytes);
                self.offset = end;
                Ok(())
            }
            None => self.fill_across_blocks(buffer),
        }
    }
}
