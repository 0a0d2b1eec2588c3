//! What each line of the manifest stood for when it was unpacked.

use std::collections::HashMap;

use super::directory::Unpacked;
use super::layout::{host_mode, is_on_disk};
use super::probes::HostMode;
use crate::error::Result;
use crate::model::Metadata;

/// By the number of the manifest line that lists each.
pub(super) type OriginalEntries = HashMap<usize, OriginalEntry>;

/// A listed entry as the original has it.
pub(super) struct OriginalEntry {
    pub metadata: Metadata,
    /// Whether it is a directory that had a file or a link on disk, at any depth.
    pub had_content: bool,
}

impl OriginalEntry {
    pub fn is_empty_directory(&self) -> bool {
        self.metadata.is_dir() && !self.had_content
    }

    pub fn host_mode(&self) -> HostMode {
        (self.metadata.file_type(), host_mode(&self.metadata))
    }
}

impl Unpacked {
    pub(super) fn originals(&self) -> Result<OriginalEntries> {
        let mut found = OriginalEntries::new();
        // The lines of the directories above the entry. Each is taken out once it has
        // `had_content`.
        let mut ancestors: Vec<Option<usize>> = Vec::new();
        for entry in self.original.walk() {
            let entry = entry?;
            ancestors.truncate(entry.depth());
            let line = self.manifest.find(entry.path_bytes()).map(|record| record.line);
            if entry.metadata.is_dir() {
                ancestors.push(line);
            } else if is_on_disk(entry.file_type(), !self.manifest.settings.is_portable) {
                for line in ancestors.iter_mut().filter_map(Option::take) {
                    found.entry(line).and_modify(|directory| directory.had_content = true);
                }
            }
            found.extend(
                line.map(|it| (it, OriginalEntry { metadata: entry.metadata, had_content: false })),
            );
        }
        Ok(found)
    }
}
