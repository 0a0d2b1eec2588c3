//! Choosing xattrs by their names.

use super::posix_regex::PosixRegex;

/// Which xattrs to take. The default takes all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct XattrFilter {
    /// Take none at all.
    pub none: bool,
    /// Take only the names that match.
    pub include: Option<PosixRegex>,
    /// Leave out the names that match.
    pub exclude: Option<PosixRegex>,
}

impl XattrFilter {
    /// Whether to take the xattr with this whole name, such as `user.note`.
    pub fn keeps(&self, name: &[u8]) -> bool {
        !self.none
            && self.include.as_ref().is_none_or(|regex| regex.is_match(name))
            && !self.exclude.as_ref().is_some_and(|regex| regex.is_match(name))
    }
}
