//! The statuses of the editing commands.

use std::process::ExitCode;

use crate::failure::{Result, Statuses, run_command};

/// Runs a command that fails with 1, or with 2 at a mistake on its command line.
pub fn run(program: &str, body: impl FnOnce(&str) -> Result<()>) -> ExitCode {
    run_or(Statuses::TWO_FOR_USAGE, program, body)
}

/// `unpack` and `pack` fail with 2, as the inspecting commands do when they cannot run.
pub fn run_or(
    statuses: Statuses,
    program: &str,
    body: impl FnOnce(&str) -> Result<()>,
) -> ExitCode {
    run_command(program, statuses, || body(program).map(|()| ExitCode::SUCCESS))
}
