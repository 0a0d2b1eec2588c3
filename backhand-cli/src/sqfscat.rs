//! The `sqfscat` command, which is `unsquashfs -cat` with fewer options.

use std::ffi::OsString;
use std::process::ExitCode;

pub use crate::unsquashfs::table::SQFSCAT as TABLE;

pub fn run(args: Vec<OsString>) -> ExitCode {
    crate::unsquashfs::run_with(&TABLE, args, true)
}
