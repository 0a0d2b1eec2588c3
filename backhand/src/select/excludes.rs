//! The exclude patterns of `mksquashfs` and `sqfstar`.

use std::collections::HashSet;
use std::sync::Mutex;

use super::matcher::{PathMatcher, PatternId};
use super::part::{self, PatternPart, PatternSyntax};
use super::path_pattern::PathPattern;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::sync::lock;

#[derive(Default)]
pub(crate) struct ExcludePatterns {
    matcher: PathMatcher,
    /// Each line that ends in a space, with the patterns for it as it stands and without the space.
    /// An archive is read only once, so both have to apply before it is known which one matches.
    doubtful: Vec<(PathPattern, [PatternId; 2])>,
    matched: Mutex<HashSet<PatternId>>,
}

/// Whether a path starts from the current directory or the host's root instead of from a source.
pub(crate) fn is_explicit(path: &[u8]) -> bool {
    [&b"/"[..], b"./", b"../"].iter().any(|start| path.starts_with(start))
}

impl ExcludePatterns {
    pub fn add(
        &mut self,
        pattern: &PathPattern,
        syntax: PatternSyntax,
        is_tar: bool,
    ) -> Result<()> {
        // Members of an archive are often spelt with a leading "./".
        let text = pattern.text.strip_prefix(b"./").filter(|_| is_tar).unwrap_or(&pattern.text);
        if is_explicit(text) {
            let fault = format!("'{}': a pattern cannot start with /, ./ or ../", escape(text));
            return Err(BackhandError::invalid(fault));
        }
        let exact = self.add_text(text, syntax)?;
        for other in pattern.slips().iter().filter_map(|slip| slip.undo(text)) {
            let ids = exact.zip(self.add_text(&other, syntax)?);
            self.doubtful.extend(ids.map(|ids| (pattern.clone(), ids.into())));
        }
        Ok(())
    }

    /// `None` for a pattern that can match nothing: the root stays, and no entry is called `.`.
    fn add_text(&mut self, text: &[u8], syntax: PatternSyntax) -> Result<Option<PatternId>> {
        let parts = part::parse_exclude(text, syntax)?;
        let is_idle = part::names_the_root(&parts) || parts.iter().any(PatternPart::is_dot);
        Ok((!is_idle).then(|| self.matcher.add(parts)))
    }

    /// Whether the entry at `path` is excluded by itself, whatever its parents are.
    pub fn matches(&self, path: &[u8]) -> bool {
        self.matcher.matches(path, |id| {
            if !self.doubtful.is_empty() {
                lock(&self.matched).insert(id);
            }
        })
    }

    /// Once all entries have been judged, fails if a line has matched in both of its readings.
    pub fn check_spellings(&self) -> Result<()> {
        let matched = lock(&self.matched);
        match self.doubtful.iter().find(|(_, ids)| ids.iter().all(|id| matched.contains(id))) {
            Some((pattern, _)) => Err(BackhandError::invalid(format!(
                "{pattern} matches with and without the space at its end: remove it, or write it as '\\ '"
            ))),
            None => Ok(()),
        }
    }
}
