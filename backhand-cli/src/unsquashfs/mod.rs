//! The `unsquashfs` command.

use std::ffi::OsString;
use std::process::ExitCode;

pub fn run(_args: Vec<OsString>) -> ExitCode {
    crate::common::run_command("unsquashfs", 1, || Err("not implemented yet".into()))
}
