//! A small writer that lays an image out as it is told to, also against the format.

mod node;
mod table;

pub use node::{Node, block, dir, fifo, file, link};
pub use table::plain_block;

use backhand::compression::Compressor;

use node::Body;
use table::Table;

const NONE: u32 = u32::MAX;
const BLOCK_SIZE: u32 = 4096;
const STORED_PLAIN: u32 = 1 << 24;
const SUPERBLOCK_LEN: usize = 96;

pub fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// What a directory entry says about its inode.
struct Listed {
    block: u32,
    offset: u32,
    number: u32,
    file_type: u16,
}

pub struct Craft {
    root: Node,
    pub compressor: Compressor,
    pub uses_fragments: bool,
    pub inodes: Table,
    pub listings: Table,
    pub fragments: Table,
    /// Change what the superblock says.
    pub inode_count: fn(u32) -> u32,
    pub fragment_position: fn(u64) -> u64,
    pub padding: usize,
    image: Vec<u8>,
    inodes_written: u32,
    fragments_written: u32,
}

impl Craft {
    pub fn new(root: Node) -> Self {
        Self {
            root,
            compressor: Compressor::Gzip,
            uses_fragments: true,
            inodes: Table::new(),
            listings: Table::new(),
            fragments: Table::new(),
            inode_count: |count| count,
            fragment_position: |position| position,
            padding: 4096,
            image: vec![0; SUPERBLOCK_LEN],
            inodes_written: 0,
            fragments_written: 0,
        }
    }

    pub fn build(mut self) -> Vec<u8> {
        let root = self.write(&self.root.clone());
        let mut image = self.image;
        let mut ids = Table::new();
        let inode_table = self.inodes.finish(&mut image);
        let dir_table = self.listings.finish(&mut image);
        let frag_table = (self.fragment_position)(self.fragments.finish_with_index(&mut image));
        ids.add(&words(&[0]));
        let id_table = ids.finish_with_index(&mut image);

        let count = (self.inode_count)(self.inodes_written);
        let mut superblock = words(&[0x7371_7368, count, 0, BLOCK_SIZE, self.fragments_written]);
        let shorts = [self.compressor as u16, BLOCK_SIZE.ilog2() as u16, 0, 1, 4, 0];
        superblock.extend(shorts.into_iter().flat_map(u16::to_le_bytes));
        let root = u64::from(root.block) << 16 | u64::from(root.offset);
        let len = image.len() as u64;
        let longs = [root, len, id_table, u64::MAX, inode_table, dir_table, frag_table, u64::MAX];
        superblock.extend(longs.into_iter().flat_map(u64::to_le_bytes));
        image[..SUPERBLOCK_LEN].copy_from_slice(&superblock);
        image.resize(image.len().next_multiple_of(self.padding), 0);
        image
    }

    fn write(&mut self, node: &Node) -> Listed {
        let xattr_index = if node.extended { words(&[NONE]) } else { Vec::new() };
        let (file_type, fields) = match &node.body {
            Body::Dir(entries) => (1, self.write_listing(node, entries)),
            Body::File(content) => (2, self.write_data(node, content, false)),
            Body::Block(stored) => (2, self.write_data(node, stored, true)),
            Body::Link(target) => {
                (3, [&words(&[1, target.len() as u32]), target.as_bytes(), &xattr_index].concat())
            }
            Body::Fifo => (6, [words(&[1]), xattr_index].concat()),
        };
        self.inodes_written += 1;
        let number = node.number.unwrap_or(self.inodes_written);
        let stored_type = u32::from(file_type) + 7 * u32::from(node.extended);
        let common = words(&[stored_type | 0o755 << 16, 0, 0, number]);
        let (block, offset) = self.inodes.add(&[common, fields, node.filler.clone()].concat());
        Listed { block, offset, number, file_type }
    }

    /// Returns the fields of the file's inode.
    fn write_data(&mut self, node: &Node, stored: &[u8], is_compressed: bool) -> Vec<u8> {
        let start = self.image.len() as u32;
        let len = stored.len() as u32;
        self.image.extend(stored);
        let (size, word) =
            if is_compressed { (BLOCK_SIZE, len) } else { (len, len | STORED_PLAIN) };
        let mut fragment = node.fragment;
        let mut list = Vec::new();
        if self.uses_fragments && size % BLOCK_SIZE > 0 {
            self.fragments.add(&words(&[start, 0, word, 0]));
            fragment = self.fragments_written;
            self.fragments_written += 1;
        } else if size > 0 {
            list = words(&[word]);
        }
        let extended = [start, 0, size, 0, 0, 0, 1, fragment, 0, NONE];
        let basic = [start, fragment, 0, size];
        [words(if node.extended { &extended } else { &basic }), list].concat()
    }

    /// Returns the fields of the directory's inode.
    fn write_listing(&mut self, node: &Node, entries: &[(String, Node)]) -> Vec<u8> {
        let entries: Vec<_> = entries.iter().map(|(name, it)| (name, it, self.write(it))).collect();
        let mut listing = Vec::new();
        let runs = entries.chunk_by(|a, b| a.2.block == b.2.block);
        for run in runs.flat_map(|run| run.chunks(node.run_len)) {
            let first = &run[0].2;
            listing.extend(words(&[run.len() as u32 - 1, first.block, first.number]));
            for (name, child, listed) in run {
                let difference = listed.number.wrapping_sub(first.number) as u16;
                let fields = [
                    listed.offset as u16,
                    difference.wrapping_add(child.number_error),
                    listed.file_type + child.type_error,
                    name.len() as u16 - 1,
                ];
                listing.extend(fields.into_iter().flat_map(u16::to_le_bytes).chain(name.bytes()));
            }
        }
        let (block, offset) = self.listings.add(&listing);
        let size = listing.len() as u32 + node.surplus;
        if node.extended {
            words(&[2, size, block, 0, offset << 16, NONE])
        } else {
            words(&[block, 2, u32::from(u16::try_from(size).unwrap()) | offset << 16, 0])
        }
    }
}
