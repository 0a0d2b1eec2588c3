//! What each line of the manifest stood for when it was unpacked.

use std::collections::HashMap;

use super::probes::HostMode;
use super::unpack::is_on_disk;
use super::{Unpacked, host_mode};
use crate::error::Result;
use crate::model::Metadata;

/// By the line that lists each.
pub(super) type Originals = HashMap<usize, Original>;

/// A listed entry as the original has it.
pub(super) struct Original {
    pub metadata: Metadata,
    /// Whether it is a directory that had a file or a link on disk, at any depth.
    pub had_content: bool,
}

impl Original {
    pub fn is_empty_directory(&self) -> bool {
        self.metadata.is_dir() && !self.had_content
    }

    pub fn host_mode(&self) -> HostMode {
        (self.metadata.file_type(), host_mode(&self.metadata))
    }
}

impl Unpacked {
    pub(super) fn originals(&self) -> Result<Originals> {
        let mut found = Originals::new();
        // The lines of the directories on the way, as far as they are yet to be marked.
        let mut ancestors: Vec<Option<usize>> = Vec::new();
        for entry in self.original.walk() {
            let entry = entry?;
            ancestors.truncate(entry.depth());
            let line = self.manifest.find(entry.path_bytes()).map(|record| record.line);
            if entry.metadata.is_dir() {
                ancestors.push(line);
            } else if is_on_disk(entry.file_type()) {
                for line in ancestors.iter_mut().filter_map(Option::take) {
                    found.entry(line).and_modify(|directory| directory.had_content = true);
                }
            }
            found.extend(
                line.map(|it| (it, Original { metadata: entry.metadata, had_content: false })),
            );
        }
        Ok(found)
    }
}
