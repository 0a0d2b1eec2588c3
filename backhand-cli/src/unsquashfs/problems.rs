//! Which errors stop the work, and the exit status that the others leave.

use std::fmt::Display;
use std::process::ExitCode;

use backhand::select::PathSelection;
use backhand::{BackhandError, Image};

use super::options::Options;
use crate::failure::Result;
use crate::input::image::input_name;
use crate::terminal::notice;

const INCOMPLETE: u8 = 2;

pub struct Problems<'a> {
    program: &'a str,
    options: &'a Options,
    any: bool,
}

impl<'a> Problems<'a> {
    pub fn new(program: &'a str, options: &'a Options) -> Self {
        Self { program, options, any: false }
    }

    /// Something to know that changes no status.
    pub fn notice(&self, message: impl Display) {
        notice(self.program, message);
    }

    /// Something was left out, which is fatal only under `-strict-errors`.
    pub fn omission(&mut self, message: impl Display) -> Result<(), BackhandError> {
        if self.options.strict_errors {
            return Err(BackhandError::InvalidInput(message.to_string()));
        }
        self.notice(message);
        self.mark_incomplete();
        Ok(())
    }

    /// Says what an image lacks that `-ignore-errors` has opened although it is cut short.
    pub fn report_cut(&mut self, image: &Image<'_>) -> Result<()> {
        let name = input_name(&self.options.image);
        if let missing @ 1.. = image.missing_bytes() {
            self.omission(format_args!("{name}: it is cut short by {missing} bytes"))?;
        }
        if image.has_lost_owners() {
            self.omission(format_args!(
                "{name}: the owners are lost: all is taken for root's, without setuid and setgid bits"
            ))?;
        }
        Ok(())
    }

    /// After a walk, names the paths that chose nothing.
    pub fn report_unmatched(&self, selection: &PathSelection) {
        if self.options.has_extract_file && self.options.select.includes.is_empty() {
            self.notice("-extract-file names no path, so all were taken");
        }
        selection.unmatched().iter().for_each(|message| self.notice(message));
    }

    pub fn mark_incomplete(&mut self) {
        self.any = true;
    }

    /// An error from the image. Damage is fatal except under `-ignore-errors`; all else always is.
    pub fn damage(&mut self, error: BackhandError) -> Result<(), BackhandError> {
        let is_local =
            matches!(error.cause(), BackhandError::Corrupt { .. } | BackhandError::Unsupported(_));
        if self.options.ignore_errors && is_local {
            return self.omission(error);
        }
        Err(error)
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.any && !self.options.no_exit_code { INCOMPLETE } else { 0 })
    }
}
