//! The `sqfscat` command.

use std::ffi::OsString;
use std::process::ExitCode;

pub fn run(_args: Vec<OsString>) -> ExitCode {
    crate::common::run_command("sqfscat", 1, || Err("not implemented yet".into()))
}
