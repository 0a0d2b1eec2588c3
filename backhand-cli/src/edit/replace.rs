//! `replace`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use super::job::{InputArgs, WriteArgs};
use crate::arguments;
use crate::failure::Result;

/// Give a file in an image or a firmware file new content, keeping its mode, owner and xattrs
#[derive(Parser)]
#[command(name = "replace", version, max_term_width = 100)]
pub struct Replace {
    /// The image or firmware file, or - for standard input
    input: PathBuf,

    /// The new content
    file: PathBuf,

    /// The regular file to replace
    path_in_image: PathBuf,

    /// The file to write, which may be INPUT
    output: PathBuf,

    #[command(flatten)]
    write: WriteArgs,

    #[command(flatten)]
    source: InputArgs,
}

impl Replace {
    pub(super) fn run(&self, program: &str) -> Result<()> {
        self.write.edit(program, (&self.source, &self.input), Some(&self.output), |editor| {
            Ok(editor.replace(&self.file, &self.path_in_image)?)
        })
    }
}

pub fn run(args: Vec<OsString>) -> ExitCode {
    let replace: Replace = arguments::parse("replace", args);
    super::status::run("replace", |program| replace.run(program))
}
