//! Boundaries that lengths are rounded to.

/// Boundaries `unit` bytes apart, one of which lies at `origin`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Grid {
    pub unit: u64,
    pub origin: u64,
}

impl Grid {
    /// What filesystems are usually padded to.
    pub const PAGE: u64 = 4 << 10;
    /// Its first boundary lies beyond the end of any file.
    pub const NEVER: Self = Self { unit: 1 << 62, origin: 0 };
    pub const NONE: Self = Self { unit: 1, origin: 0 };

    /// How far `position` lies behind a boundary.
    fn past(self, position: u64) -> u64 {
        (position % self.unit + self.unit - self.origin % self.unit) % self.unit
    }

    pub fn up(self, position: u64) -> u64 {
        position.saturating_add((self.unit - self.past(position)) % self.unit)
    }

    pub fn down(self, position: u64) -> u64 {
        position.saturating_sub(self.past(position))
    }
}
