//! What one task of an extraction keeps to itself.

use super::directories::DirHandles;
use super::extraction::Extraction;
use super::report::ExtractReport;

/// One task's view of the extraction, which it uses without taking a lock.
pub(super) struct Worker<'e> {
    pub extraction: &'e Extraction<'e>,
    pub handles: DirHandles<'e>,

    /// The counts that are yet to be published.
    pub done: ExtractReport,
}

impl<'e> Worker<'e> {
    pub fn new(extraction: &'e Extraction<'e>) -> Self {
        Self {
            extraction,
            handles: DirHandles::new(&extraction.root),

            done: ExtractReport::default(),
        }
    }

    pub fn publish(&mut self) {
        self.extraction.add_progress(&std::mem::take(&mut self.done));
    }
}
