//! Metadata in blocks of any length, with anything between them.

use std::io::Cursor;

use backhand::compression::Compressor;
use backhand::{FilesystemCompressor, FilesystemWriter, NodeHeader};

use super::SUPERBLOCK_LEN;

/// A metadata block that is stored plain.
pub fn plain_block(content: &[u8]) -> Vec<u8> {
    [&(content.len() as u16 | 0x8000).to_le_bytes(), content].concat()
}

/// A metadata block in zlib, taken from an image with one file.
fn compressed_block(content: &[u8]) -> Vec<u8> {
    let mut writer = FilesystemWriter::default();
    let mut out = Cursor::new(Vec::new());
    writer.set_compressor(FilesystemCompressor::new(Compressor::Gzip, None).unwrap());
    writer.layout_mut().fragments = false;
    writer.push_file(content, "file", NodeHeader::default()).unwrap();
    let end = writer.write(&mut out).unwrap().0.inode_table as usize;
    let stream = &out.get_ref()[SUPERBLOCK_LEN..end];
    assert!(stream.len() < content.len(), "the block does not compress");
    [&(stream.len() as u16).to_le_bytes(), stream].concat()
}

pub struct Table {
    pub block_len: usize,
    /// Whether to compress the block of this index.
    pub compresses: fn(usize) -> bool,
    /// The stored blocks. Anything put here beforehand precedes them.
    pub stored: Vec<u8>,
    /// Bytes after each block but the last, and after that one.
    pub inner_gap: Vec<u8>,
    pub gap: Vec<u8>,
    pending: Vec<u8>,
    starts: Vec<usize>,
}

impl Table {
    pub(super) fn new() -> Self {
        Self {
            block_len: 8192,
            compresses: |_| false,
            stored: Vec::new(),
            inner_gap: Vec::new(),
            gap: Vec::new(),
            pending: Vec::new(),
            starts: Vec::new(),
        }
    }

    /// Returns the block and the offset at which the bytes begin.
    pub(super) fn add(&mut self, bytes: &[u8]) -> (u32, u32) {
        let position = (self.stored.len() as u32, self.pending.len() as u32);
        self.pending.extend(bytes);
        while self.pending.len() >= self.block_len {
            self.store(self.block_len);
            self.stored.extend(&self.inner_gap);
        }
        position
    }

    fn store(&mut self, len: usize) {
        let content: Vec<_> = self.pending.drain(..len).collect();
        let encode =
            if (self.compresses)(self.starts.len()) { compressed_block } else { plain_block };
        self.starts.push(self.stored.len());
        self.stored.extend(encode(&content));
    }

    /// Appends the table to the image, and returns its position.
    pub(super) fn finish(&mut self, image: &mut Vec<u8>) -> u64 {
        if !self.pending.is_empty() {
            self.store(self.pending.len());
        }
        let position = image.len() as u64;
        image.extend(self.stored.iter().chain(&self.gap));
        position
    }

    /// The same with an index of the blocks, whose position it returns.
    pub(super) fn finish_with_index(&mut self, image: &mut Vec<u8>) -> u64 {
        let first = self.finish(image);
        let index = image.len() as u64;
        image.extend(self.starts.iter().flat_map(|start| (first + *start as u64).to_le_bytes()));
        index
    }
}
