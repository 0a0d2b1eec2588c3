//! `backhand ls`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use backhand::FileType;
use backhand::inspect::{ListOptions, ListedEntry};
use backhand::select::{Glob, GlobScope};
use backhand::text::{ModeFilter, escape, parse_file_type};
use clap::Args;

use super::colour::{BLUE, CYAN, YELLOW, paint};
use super::{globs, json, text};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name};
use crate::terminal::output;
use crate::values::Threads;

#[derive(Args)]
pub struct Ls {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// List only this entry and what lies below it
    #[arg(default_value = "/")]
    path: PathBuf,

    /// List only what matches, such as '*.so' or 'etc/*.d', and what lies below it; may be repeated
    #[arg(long = "glob", value_name = "PATTERN", value_parser = globs::filter())]
    globs: Vec<Glob>,

    /// List only these types, with commas between: f, d, l, b, c, p and s, or their names
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = parse_file_type)]
    types: Vec<FileType>,

    /// List only entries with exactly MODE, all bits of -MODE or any bit of /MODE; -u+s is setuid
    #[arg(long = "perm", value_name = "MODE", allow_hyphen_values = true)]
    modes: Vec<ModeFilter>,

    /// List only entries with this xattr, such as security.capability
    #[arg(long = "xattr", value_name = "NAME")]
    xattrs: Vec<OsString>,

    /// Add the SHA-256 of each regular file
    #[arg(long)]
    sha256: bool,

    /// Print a JSON array
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,
}

impl Ls {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let image = self.input.open(program, &self.image)?;
        let options = ListOptions::new().path(&self.path).sha256(self.sha256);
        let options =
            options.scope(self.globs.iter().cloned().fold(GlobScope::new(), GlobScope::include));
        let options = self.types.iter().copied().fold(options, ListOptions::file_type);
        let options = self.modes.iter().cloned().fold(options, ListOptions::mode);
        let names = self.xattrs.iter().map(|name| name.as_encoded_bytes());
        let options = names.fold(options, ListOptions::xattr);
        let mut out = output::stdout();
        let mut array = json::Array::default();
        let listed = image.list(&options.parallelism(self.threads.parallelism()), |listed| {
            Ok(if self.json {
                array.push(&mut out, &listed)
            } else {
                self.print(&mut out, &listed)
            }?)
        });
        listed.context(input_name(&self.image))?;
        if self.json {
            array.close(&mut out)?;
            writeln!(out)?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }

    fn print(&self, out: &mut impl Write, listed: &ListedEntry) -> io::Result<()> {
        let metadata = listed.entry.metadata();
        let path = escape(listed.entry.path_bytes());
        let (letter, path) = match metadata.file_type() {
            FileType::File => ('f', path),
            FileType::Dir => ('d', paint(BLUE, path)),
            FileType::Symlink => ('l', paint(CYAN, path)),
            FileType::BlockDevice => ('b', paint(YELLOW, path)),
            FileType::CharDevice => ('c', paint(YELLOW, path)),
            FileType::Fifo => ('p', paint(YELLOW, path)),
            FileType::Socket => ('s', paint(YELLOW, path)),
        };
        let size = match metadata.device() {
            Some(device) => text::device(device),
            None if metadata.is_file() => metadata.len().to_string(),
            None => "-".into(),
        };
        let header = metadata.header();
        let mode = header.permissions;
        let time = text::time(header.mtime);
        let mut columns =
            format!("{letter} {mode:04o} {:>5}:{:<5} {size:>11} {time} ", header.uid, header.gid);
        if self.sha256 {
            columns += &format!("{:64} ", listed.sha256.map_or("-".into(), hex::encode));
        }
        write!(out, "{columns}{path}")?;
        if let Some(target) = metadata.link_target_bytes() {
            write!(out, " -> {}", escape(target))?;
        }
        if let Some(first) = &listed.hard_link_to {
            write!(out, " (hard link to {})", escape(first))?;
        }
        for xattr in &listed.xattrs {
            let name = escape(&xattr.name);
            let value = text::xattr_value(xattr);
            write!(out, "\n{:1$}  {name}: {value}", "", columns.len())?;
        }
        writeln!(out)
    }
}
