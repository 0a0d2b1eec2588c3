//! Which errors stop the work, and the exit status that the others leave.

use std::fmt::Display;
use std::process::ExitCode;

use backhand::BackhandError;

use super::options::Options;
use crate::common::{Result, notice};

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
    pub fn omission(&mut self, message: impl Display) -> Result<()> {
        if self.options.strict_errors {
            return Err(message.into());
        }
        self.notice(message);
        self.mark_incomplete();
        Ok(())
    }

    pub fn mark_incomplete(&mut self) {
        self.any = true;
    }

    /// An error from the image. Damage is fatal except under `-ignore-errors`; all else always is.
    pub fn damage(&mut self, error: BackhandError) -> Result<()> {
        if self.options.ignore_errors && matches!(error.cause(), BackhandError::Corrupt { .. }) {
            return self.omission(error);
        }
        Err(error.into())
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.any && !self.options.no_exit_code { INCOMPLETE } else { 0 })
    }
}
