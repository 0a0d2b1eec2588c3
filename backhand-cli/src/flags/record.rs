//! `SQFS_CMDLINE`, which shows what a build script really ran.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use crate::failure::{Context, Result};
use crate::host;

/// Appends the command, quoted for a shell, to `$SQFS_CMDLINE/sqfs_cmdline` if that is set.
pub fn append_command_line(program: &str, args: &[OsString]) -> Result<()> {
    let Some(directory) = std::env::var_os("SQFS_CMDLINE") else { return Ok(()) };
    let mut line = format!("\"{program}\"").into_bytes();
    for arg in args {
        line.extend(b" \"");
        for &byte in arg.as_encoded_bytes() {
            if b"\"\\$`".contains(&byte) {
                line.push(b'\\');
            }
            line.push(byte);
        }
        line.push(b'"');
    }
    line.push(b'\n');
    let path = Path::new(&directory).join("sqfs_cmdline");
    let written = host::open_log(&path).and_then(|mut file| file.write_all(&line));
    written.context(path.display()).context("SQFS_CMDLINE")
}
