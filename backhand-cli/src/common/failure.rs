//! How a command ends: its error type, its messages and its exit status.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use super::escape::escape;
use super::{logging, output, progress};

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

/// Prints `program: message` on standard error, as one line with control characters escaped.
pub fn notice(program: &str, message: impl Display) {
    let line = format!("{program}: {}\n", escape(message.to_string().as_bytes()));
    // With standard error gone there is nowhere left to complain.
    let _ = progress::above_bar(|| std::io::stderr().write_all(line.as_bytes()));
}

/// Runs a command's body, and turns a failure into a message and `failure_status`.
///
/// A command that stops because its reader closed standard output ends quietly with status 0.
pub fn run_command(
    program: &str,
    failure_status: u8,
    body: impl FnOnce() -> Result<ExitCode>,
) -> ExitCode {
    logging::init();
    match body() {
        Ok(status) => status,
        Err(_) if output::reader_has_gone() => ExitCode::SUCCESS,
        Err(failure) => {
            notice(program, &failure.message);
            if failure.is_usage {
                let _ = writeln!(std::io::stderr(), "Run '{program} --help' for the options.");
            }
            ExitCode::from(failure_status)
        }
    }
}
