//! How a command ends: its error type, its messages and its exit status.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use crate::terminal::{logging, notice, output};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a command stopped. Anything that displays converts into one, so `?` works on every error.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    is_usage: bool,
}

impl Failure {
    /// A mistake on the command line, reported with a pointer to the help.
    pub fn usage(message: impl Display) -> Self {
        Self { message: message.to_string(), is_usage: true }
    }
}

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { message: error.to_string(), is_usage: false }
    }
}

/// Puts the path, option or line that an error is about in front of it.
pub trait Context<T> {
    fn context(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<Failure>> Context<T> for Result<T, E> {
    fn context(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| {
            let failure = error.into();
            Failure { message: format!("{subject}: {}", failure.message), ..failure }
        })
    }
}

/// The statuses with which a command fails.
#[derive(Clone, Copy)]
pub struct Statuses {
    pub error: u8,
    pub usage: u8,
}

impl Statuses {
    /// For the commands that stand in for squashfs-tools.
    pub const ONE: Self = Self { error: 1, usage: 1 };
    /// As clap has it, which ends a command at the mistakes that it sees itself.
    pub const TWO_FOR_USAGE: Self = Self { error: 1, usage: 2 };
    /// For the commands whose status 1 is a finding.
    pub const TWO: Self = Self { error: 2, usage: 2 };
}

/// Runs a command's body, and turns a failure into a message and a status.
///
/// A listing whose reader has closed standard output ends quietly with status 0.
pub fn run_command(
    program: &str,
    statuses: Statuses,
    body: impl FnOnce() -> Result<ExitCode>,
) -> ExitCode {
    logging::init();
    // If its first `statx` fails, the standard library tries one with a null path, and pseudo complains.
    let _ = std::path::Path::new("/").exists();
    match body() {
        Ok(status) => status,
        Err(_) if output::reader_has_gone() => ExitCode::SUCCESS,
        Err(failure) => {
            notice(program, &failure.message);
            if failure.is_usage {
                let _ = writeln!(std::io::stderr(), "Run '{program} --help' for the options.");
            }
            ExitCode::from(if failure.is_usage { statuses.usage } else { statuses.error })
        }
    }
}
