//! Bounds on what an image may make the library do.

use crate::error::{BackhandError, Result};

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
    /// `None`, allows 16 GiB plus 16,384 times the size of the filesystem.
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

    pub fn spend(&mut self, amount: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(amount);
        if self.spent > self.limit {
            return Err(BackhandError::LimitExceeded { limit: self.name, value: self.limit });
        }
        Ok(())
    }
}
