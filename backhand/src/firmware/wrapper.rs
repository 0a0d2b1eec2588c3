//! What every container has to tell.

use std::fmt::Debug;

use super::Container;
use super::bytes::Grid;
use super::checksum::Rule;
use crate::source::ReadAt;

/// A filesystem's place in its file.
pub(super) struct Site<'s> {
    pub input: &'s dyn ReadAt,
    pub offset: u64,
    pub end: u64,
    pub size: u64,
}

/// The space that a container gives to the filesystem and its padding.
#[derive(Debug, Clone, Copy)]
pub(super) struct Extent {
    pub end: u64,
    pub is_fixed: bool,
    /// Where the end may move to.
    pub grid: Grid,
    pub max_end: u64,
}

impl Extent {
    pub fn fixed(end: u64) -> Self {
        Self { is_fixed: true, ..Self::movable(end) }
    }

    pub fn movable(end: u64) -> Self {
        Self { end, is_fixed: false, grid: Grid::NONE, max_end: u64::MAX }
    }
}

/// Positions in a firmware file, before or after an edit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    pub offset: u64,
    pub end: u64,
    /// The first overlay marker.
    pub marker: Option<u64>,
    pub padded_end: u64,
    pub kept_from: u64,
    pub size: u64,
}

impl Layout {
    /// Where a position at or behind the end of the padding in `old` is now.
    pub fn moved(&self, old: &Self, position: u64) -> u64 {
        position.saturating_add(self.padded_end).saturating_sub(old.padded_end)
    }
}

/// A position in the file and the bytes to put there.
pub(super) type Field = (u64, [u8; 4]);

pub(super) trait Wrapper: Debug + Send + Sync {
    fn container(&self) -> Container;

    fn extent(&self) -> Extent;

    /// Where the container ends by its own header, if it has one that tells.
    fn stated_end(&self) -> u64 {
        0
    }

    /// The positions behind its header at which another container may begin.
    fn payloads(&self) -> Vec<u64> {
        Vec::new()
    }

    /// The lengths and offsets that change from `old` to `new`.
    fn fields(&self, _old: &Layout, _new: &Layout) -> Vec<Field> {
        Vec::new()
    }

    /// The checksums of the file as `new`, in the order in which they must be taken.
    fn checksums(&self, _old: &Layout, _new: &Layout) -> Vec<Rule> {
        Vec::new()
    }

    /// What an edit cannot bring up to date.
    fn caveat(&self) -> Option<&'static str> {
        None
    }
}

/// A container that has no fields.
#[derive(Debug)]
pub(super) struct Plain {
    pub container: Container,
    pub extent: Extent,
    pub caveat: Option<&'static str>,
}

impl Wrapper for Plain {
    fn container(&self) -> Container {
        self.container
    }

    fn extent(&self) -> Extent {
        self.extent
    }

    fn caveat(&self) -> Option<&'static str> {
        self.caveat
    }
}
