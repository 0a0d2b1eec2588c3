//! What an image has read so far, within a bound.

use std::sync::{Arc, Mutex, OnceLock};

use super::spill::FragmentSpill;
use crate::cache::Cache;
use crate::error::Result;
use crate::format::directory::IndexRecord;
use crate::format::xattr::XattrSetRecord;
use crate::model::{Block, METADATA_SIZE, MetaPosition};

/// For how many large files the places in their block lists are kept.
const INDEXED_FILES: usize = 32;
/// For how many large directories the index is kept.
const INDEXED_DIRECTORIES: usize = 4;

pub(super) struct Caches {
    /// By position.
    pub metadata_blocks: Cache<u64, MetadataBlock>,
    /// Damage is kept too, so that the files of a damaged block do not each decode it again.
    pub content_blocks: Cache<ContentKey, Result<Arc<Vec<u8>>>>,
    pub spill: Arc<FragmentSpill>,
    /// By the start of the list, and the start and the size of the file.
    pub checkpoints: Cache<(MetaPosition, u64, u64), Mutex<Vec<Checkpoint>>>,
    /// By the start of the index and its length. `None` for one that cannot be bisected.
    pub directory_indexes: Cache<(MetaPosition, u16), Option<Vec<IndexRecord>>>,
    pub ids: OnceLock<Ids>,
    pub xattr_header: OnceLock<XattrSetRecord>,
}

impl Caches {
    pub fn new(bytes: usize, spill_bytes: u64, block_size: u32) -> Arc<Self> {
        Arc::new(Self {
            metadata_blocks: Cache::new(bytes / 3, METADATA_SIZE),
            content_blocks: Cache::new(bytes / 3 * 2, block_size as usize),
            spill: Arc::new(FragmentSpill::new(spill_bytes, block_size)),
            checkpoints: Cache::new(INDEXED_FILES, 1),
            directory_indexes: Cache::new(INDEXED_DIRECTORIES, 1),
            ids: OnceLock::new(),
            xattr_header: OnceLock::new(),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ContentKey {
    Fragment(u32),
    /// With the length that it must expand to.
    Data(Block, usize),
}

/// An expanded metadata block.
pub(crate) struct MetadataBlock {
    pub bytes: Vec<u8>,
    /// The position of the block that follows.
    pub next: u64,
}

/// A place in a file's block list from which reading can resume.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub list: MetaPosition,
    /// Where the block is stored that comes next in the list.
    pub position: u64,
}

/// The owners that inodes refer to by index. Version 4 has one table, which stands in both fields.
pub(crate) struct Ids {
    pub uids: Vec<u32>,
    pub gids: Vec<u32>,
    /// Whether the image is cut before them, and these are zeros in their place.
    pub are_lost: bool,
}
