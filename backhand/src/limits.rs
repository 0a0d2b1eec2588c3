//! Bounds on what an image may make the library do.

use std::cell::Cell;

use crate::error::{BackhandError, Result};
use crate::model::Xattr;

/// What an entry of a walk counts against the metadata limit beside its path, and an entry of a
/// listing beside its name: about what keeping them costs.
pub(crate) const WALKED_ENTRY_COST: usize = 96;
pub(crate) const LISTED_ENTRY_COST: usize = 16;

pub(crate) fn xattr_cost(xattr: &Xattr) -> u64 {
    (2 * size_of::<Xattr>() + xattr.name.len() + xattr.value.len()) as u64
}

/// Decoding this many bytes of metadata counts as keeping one.
pub(crate) const EFFORT_PER_BYTE: u64 = 16;

thread_local! {
    /// The bytes of metadata that this thread has decoded or passed over, wrapping.
    static EFFORT: Cell<u64> = const { Cell::new(0) };
}

/// Records work that leaves no result to pay for, such as a cache miss or a damaged record. Kept by
/// thread, so that operations which share an image do not pay for each other.
pub(crate) fn note_effort(bytes: usize) {
    EFFORT.set(EFFORT.get().wrapping_add(bytes as u64));
}

/// Measures what [`note_effort`] records from now on.
pub(crate) struct Effort(u64);

impl Effort {
    pub fn start() -> Self {
        Self(EFFORT.get())
    }

    /// What it comes to against the metadata limit.
    pub fn cost(self) -> u64 {
        EFFORT.get().wrapping_sub(self.0) / EFFORT_PER_BYTE
    }
}

/// Bounds on the memory and time that an image can cost.
///
/// ```
/// let mut limits = backhand::Limits::default();
/// limits.max_output_bytes = Some(1 << 30);
/// let options = backhand::OpenOptions::new().limits(limits);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How deep directories may nest. The default is 4,096.
    pub max_depth: u64,
    /// How many entries one walk may meet. The default is 100 million.
    pub max_entries: u64,
    /// How many bytes of paths, link targets, listings, xattrs and block lists one operation may
    /// handle. The default, `None`, allows 64 MiB plus 512 times the size of the filesystem.
    pub max_metadata_bytes: Option<u64>,
    /// How many bytes of file content, holes aside, one operation may produce. The default,
    /// `None`, allows 16 GiB plus 16,384 times the size of the filesystem; for a file that is read
    /// whole into memory, 64 MiB plus 512 times that size.
    pub max_output_bytes: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_depth: 4096,
            max_entries: 100_000_000,
            max_metadata_bytes: None,
            max_output_bytes: None,
        }
    }
}

impl Limits {
    /// No bounds, for images that you trust.
    pub const UNLIMITED: Self = Self {
        max_depth: u64::MAX,
        max_entries: u64::MAX,
        max_metadata_bytes: Some(u64::MAX),
        max_output_bytes: Some(u64::MAX),
    };

    /// These limits, with each that is below its default raised to that.
    pub(crate) fn at_least_default(self, filesystem_size: u64) -> Self {
        let usual = Self::default();
        let larger = |of: fn(&Self, u64) -> Budget| {
            Some(of(&self, filesystem_size).limit.max(of(&usual, filesystem_size).limit))
        };
        Self {
            max_depth: self.max_depth.max(usual.max_depth),
            max_entries: self.max_entries.max(usual.max_entries),
            max_metadata_bytes: larger(Self::metadata),
            max_output_bytes: larger(Self::output),
        }
    }

    pub(crate) fn depth(&self) -> Budget {
        Budget::new("max-depth", self.max_depth)
    }

    pub(crate) fn entries(&self) -> Budget {
        Budget::new("max-entries", self.max_entries)
    }

    pub(crate) fn metadata(&self, filesystem_size: u64) -> Budget {
        let scaled = filesystem_size.saturating_mul(512).saturating_add(64 << 20);
        Budget::new("max-metadata", self.max_metadata_bytes.unwrap_or(scaled))
    }

    pub(crate) fn output_in_memory(&self, filesystem_size: u64) -> Budget {
        let scaled = Self::default().metadata(filesystem_size).limit;
        Budget::new("max-output", self.max_output_bytes.unwrap_or(scaled))
    }

    /// What the wrappers of a file of `file_size` bytes may decode to, in all.
    pub(crate) fn decoded(&self, file_size: u64) -> Budget {
        let scaled = file_size.saturating_mul(64).saturating_add(4 << 30);
        Budget::new("max-output", self.max_output_bytes.unwrap_or(scaled))
    }

    pub(crate) fn output(&self, filesystem_size: u64) -> Budget {
        let scaled = filesystem_size.saturating_mul(16384).saturating_add(16 << 30);
        Budget::new("max-output", self.max_output_bytes.unwrap_or(scaled))
    }
}

/// What is left of one limit during one operation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    name: &'static str,
    limit: u64,
    spent: u64,
}

impl Budget {
    fn new(name: &'static str, limit: u64) -> Self {
        Self { name, limit, spent: 0 }
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Runs `read` and pays for its [effort](note_effort), whether it succeeds or not.
    pub fn metered<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let effort = Effort::start();
        let outcome = read(self);
        self.spend(effort.cost()).and(outcome)
    }

    pub fn spend(&mut self, amount: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(amount);
        if self.spent > self.limit {
            return Err(BackhandError::LimitExceeded { limit: self.name, value: self.limit });
        }
        Ok(())
    }
}
