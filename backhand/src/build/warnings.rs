//! What a build has to tell without failing.

use std::fmt::Display;

use crate::error::{BackhandError, Result};
use crate::tree::{ImportReport, ImportWarning};

/// A system with ACLs everywhere would otherwise fill the screen.
const IMPORT_WARNINGS_SHOWN: usize = 10;

pub(super) struct Warnings<'w> {
    pub callback: &'w mut dyn FnMut(&str),
    pub is_strict: bool,
}

impl Warnings<'_> {
    pub fn warn(&mut self, message: impl Display) {
        (self.callback)(&message.to_string());
    }

    /// Reports something that cannot be done as asked, which a strict build fails at.
    pub fn tolerate(&mut self, problem: impl Display) -> Result<()> {
        if self.is_strict {
            return Err(BackhandError::invalid(problem.to_string()));
        }
        self.warn(format_args!("{problem}; ignored"));
        Ok(())
    }

    pub fn pass_on(&mut self, reports: &[ImportReport]) -> Result<()> {
        let mut count = 0;
        for warning in reports.iter().flat_map(ImportReport::warnings) {
            if *warning == ImportWarning::TrailingData {
                self.tolerate(format_args!("{warning}, which -ignore-zeros would read"))?;
                continue;
            }
            count += 1;
            if count <= IMPORT_WARNINGS_SHOWN {
                self.warn(warning);
            }
        }
        if let more @ 1.. = count.saturating_sub(IMPORT_WARNINGS_SHOWN) {
            self.warn(format_args!("and {more} more xattrs or times that it cannot hold"));
        }
        Ok(())
    }
}
