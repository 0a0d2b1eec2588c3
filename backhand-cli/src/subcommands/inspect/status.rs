//! The exit status of a report.

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use crate::failure::Result;

/// A finding stands even if nobody read about it to the end.
pub fn conclude(printed: io::Result<()>, has_finding: bool) -> Result<ExitCode> {
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(u8::from(has_finding))),
    }
}
