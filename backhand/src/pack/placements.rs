//! Where the content of each file went, which its inode has to tell.

use std::collections::HashSet;

use super::node_table::NodeTable;
use crate::error::{BackhandError, Result};
use crate::model::{Block, FileBody, Tail};
use crate::tree::{Content, NodeId};

/// Where a file's content went.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct FilePlacement {
    pub start: u64,
    /// Where its block list begins in [`Placements::words`].
    pub first_word: u32,
    pub tail: Option<Tail>,
}

impl FilePlacement {
    pub fn new(start: u64, first_word: usize, tail: Option<Tail>) -> Result<Self> {
        Ok(Self { start, first_word: first_word.try_into().map_err(|_| too_many_blocks())?, tail })
    }
}

pub(super) fn too_many_blocks() -> BackhandError {
    BackhandError::Unrepresentable("the files have too many blocks; use a larger block size".into())
}

#[derive(Default)]
pub(super) struct Placements {
    /// A position in `files` plus one. The small files that an edit leaves alone have 0.
    slots: NodeTable,
    files: Vec<FilePlacement>,
    /// The block lists of all files. A word has a block's stored length, and a bit for "not compressed".
    pub words: Vec<u32>,
    pub fragments: Vec<Block>,
    /// The old numbers of the fragment blocks that are kept, ascending. They are the first `fragments`.
    pub kept_fragments: Vec<u32>,
    /// The files that could not be read after all, and are stored empty.
    pub emptied: HashSet<NodeId>,
}

impl Placements {
    /// Where a tail of the original image is now, if its fragment block is kept.
    pub fn kept_tail(&self, old: Tail) -> Option<Tail> {
        let number = self.kept_fragments.binary_search(&old.fragment).ok()?;
        Some(Tail { fragment: number as u32, ..old })
    }

    pub fn file(&self, id: NodeId, content: &Content) -> FilePlacement {
        match self.slots.get(id) {
            0 => {
                let tail = content.stored().and_then(|file| self.kept_tail(file.body.tail?));
                FilePlacement { tail, ..FilePlacement::default() }
            }
            slot => self.files[slot as usize - 1],
        }
    }

    pub fn file_mut(&mut self, id: NodeId) -> &mut FilePlacement {
        let slot = self.slots.get_mut(id);
        if *slot == 0 {
            self.files.push(FilePlacement::default());
            *slot = self.files.len() as u32;
        }
        &mut self.files[*slot as usize - 1]
    }

    /// The part of a file's inode that describes its content, and its block list.
    pub fn body_of(&self, id: NodeId, content: &Content, block_size: u32) -> (FileBody, &[u32]) {
        if self.emptied.contains(&id) {
            return (FileBody::default(), &[]);
        }
        let size = content.size();
        let FilePlacement { start, first_word, tail } = self.file(id, content);
        let mut file = FileBody { size, start, sparse: 0, tail };
        if size == 0 || tail.is_some() && size < block_size.into() {
            return (file, &[]);
        }
        let words = &self.words[first_word as usize..][..file.block_count(block_size) as usize];
        let holes =
            (0..size).step_by(block_size as usize).zip(words).filter(|(_, word)| **word == 0);
        let saved: u64 = holes.map(|(offset, _)| (size - offset).min(block_size.into())).sum();
        // Linux takes this off the size for `st_blocks`, and some archivers skip a file whose count is 0.
        file.sparse = saved.min(size.saturating_sub(1));
        (file, words)
    }
}
