//! Reading once the content that several files share.
//!
//! SquashFS stores equal files once: their inodes differ, but name the same blocks.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use crate::cache::Cache;
use crate::error::Result;
use crate::image::Image;
use crate::model::{Metadata, Tail};

/// A shorter file is read again, and leaves the room to those that cost more.
const MIN_REMEMBERED_LEN: u64 = 32 << 10;
const REMEMBERED_FILES: usize = 16 << 10;

/// Where a file's content is stored. Files of one image that agree in it have equal content.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ContentPlace {
    size: u64,
    tail: Option<Tail>,
    /// A hash of the block list. The start alone does not settle it, since holes take no room.
    blocks: u64,
}

impl ContentPlace {
    /// `None` for a short file, and for damage, which is left to whoever reads the file.
    pub fn of(image: &Image<'_>, inode: &Metadata) -> Option<Self> {
        // The key is secret, so that no image can be crafted to make two lists collide.
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        inode.file().filter(|body| body.size >= MIN_REMEMBERED_LEN)?;
        let file = inode.stored_file().ok()?;
        let mut hasher = KEY.build_hasher();
        for piece in image.pieces(&file).ok()?.without_tail() {
            let piece = piece.ok()?;
            if !piece.is_hole() {
                (piece.offset, piece.storage).hash(&mut hasher);
            }
        }
        Some(Self { size: file.body.size, tail: file.body.tail, blocks: hasher.finish() })
    }
}

/// What reading has shown about the content at a place, or at a pair of places.
pub(super) struct ContentMemo<K, V>(Cache<K, V>);

impl<K: Copy + Eq + Hash, V> Default for ContentMemo<K, V> {
    fn default() -> Self {
        Self(Cache::new(REMEMBERED_FILES, 1))
    }
}

impl<K: Copy + Eq + Hash, V: Copy> ContentMemo<K, V> {
    /// Runs `read` unless the answer for `place` is known. Other threads that want it wait.
    pub fn get(&self, place: Option<K>, read: impl FnOnce() -> Result<V>) -> Result<V> {
        match place {
            Some(place) => self.0.get(place, read).map(|known| *known),
            None => read(),
        }
    }
}
