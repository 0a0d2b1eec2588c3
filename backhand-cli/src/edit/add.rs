//! `add`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use backhand::AsImagePath;
use backhand::text::{parse_id, parse_mode};
use clap::{ArgGroup, Parser};

use super::job::{InputArgs, WriteArgs};
use crate::arguments;
use crate::failure::Result;
use crate::values::parse_time;

/// Add a file, a tree or a directory to an image or a firmware file
#[derive(Parser)]
#[command(name = "add", version, max_term_width = 100)]
#[command(group = ArgGroup::new("what").required(true))]
pub struct Add {
    /// The image or firmware file, or - for standard input
    input: PathBuf,

    /// The path of the new entry; missing parents are made
    path_in_image: PathBuf,

    /// The file to write, which may be INPUT
    output: PathBuf,

    /// Add this file, or this directory with all that is in it
    #[arg(short, long, group = "what")]
    file: Option<PathBuf>,

    /// Add an empty directory
    #[arg(short, long, group = "what")]
    dir: bool,

    /// The mode of PATH_IN_IMAGE, in octal [default: that of FILE, or 755]
    #[arg(long, value_parser = parse_mode)]
    mode: Option<u16>,

    /// The owner of all that is added
    #[arg(long, default_value_t = 0, value_parser = parse_id)]
    uid: u32,

    /// The group of all that is added
    #[arg(long, default_value_t = 0, value_parser = parse_id)]
    gid: u32,

    /// The time of all that is added [default: that of FILE, or of the image]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    mtime: Option<u32>,

    /// Leave out the xattrs of FILE
    #[arg(long)]
    no_xattrs: bool,

    #[command(flatten)]
    write: WriteArgs,

    #[command(flatten)]
    source: InputArgs,
}

impl Add {
    pub(super) fn run(&self, program: &str) -> Result<()> {
        self.write.edit(program, (&self.source, &self.input), Some(&self.output), |editor| {
            editor.set_new_owner(Some((self.uid, self.gid)));
            editor.set_host_xattrs(!self.no_xattrs);
            self.mtime.inspect(|time| editor.set_new_time(*time));
            let mut path = self.path_in_image.clone();
            match &self.file {
                Some(file) => {
                    editor.add(file, &path)?;
                    if !file.is_dir() && path.image_path_bytes().ends_with(b"/") {
                        path.extend(file.file_name());
                    }
                }
                None if editor.writer().entry(&path).is_ok() => {
                    return Err(format!("{}: already exists in the image", path.display()).into());
                }
                None => editor.create_dir_all(&path)?,
            }
            if let Some(mode) = self.mode {
                editor.change_header(editor.canonicalize(path)?, |header| {
                    header.permissions = mode
                })?;
            }
            Ok(())
        })
    }
}

pub fn run(args: Vec<OsString>) -> ExitCode {
    let add: Add = arguments::parse("add", args);
    super::status::run("add", |program| add.run(program))
}
