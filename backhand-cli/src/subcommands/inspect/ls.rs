//! `backhand ls`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use backhand::FileType;
use backhand::inspect::{ListOptions, ListedEntry};
use backhand::text::escape;
use clap::Args;

use super::json;
use super::text::{self, Colour, Painter};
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
        let (mut out, mut array, painter) =
            (output::stdout(), json::Array::default(), Painter::for_stdout());
        let listed = image.list(&options.parallelism(self.threads.parallelism()), |listed| {
            if !self.json {
                return Ok(self.print(&mut out, painter, &listed)?);
            }
            let mut object = json::entry(&listed);
            json::set_bytes(&mut object, "path", listed.entry.path_bytes());
            Ok(array.push(&mut out, &object)?)
        });
        listed.context(input_name(&self.image))?;
        if self.json {
            array.close(&mut out)?;
            writeln!(out)?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }

    fn print(
        &self,
        out: &mut impl Write,
        painter: Painter,
        listed: &ListedEntry,
    ) -> io::Result<()> {
        let (metadata, path) = (listed.entry.metadata(), escape(listed.entry.path_bytes()));
        let (letter, path) = match metadata.file_type() {
            FileType::File => ('f', path),
            FileType::Dir => ('d', painter.paint(Colour::Blue, path)),
            FileType::Symlink => ('l', painter.paint(Colour::Cyan, path)),
            FileType::BlockDevice => ('b', painter.paint(Colour::Yellow, path)),
            FileType::CharDevice => ('c', painter.paint(Colour::Yellow, path)),
            FileType::Fifo => ('p', painter.paint(Colour::Yellow, path)),
            FileType::Socket => ('s', painter.paint(Colour::Yellow, path)),
        };
        let size = match metadata.device() {
            Some(device) => text::device(device),
            None if metadata.is_file() => metadata.len().to_string(),
            None => "-".into(),
        };
        let header = metadata.header();
        let (mode, time) = (header.permissions, text::time(header.mtime));
        let mut columns =
            format!("{letter} {mode:04o} {:>5}:{:<5} {size:>11} {time} ", header.uid, header.gid);
        if self.sha256 {
            columns += &format!("{:64} ", listed.sha256.map_or("-".into(), |it| text::hex(&it)));
        }
        write!(out, "{columns}{path}")?;
        if let Some(target) = metadata.link_target_bytes() {
            write!(out, " -> {}", escape(target))?;
        }
        if let Some(first) = &listed.hard_link_to {
            write!(out, " (hard link to {})", escape(first))?;
        }
        for xattr in &listed.xattrs {
            let (name, value) = (escape(&xattr.name), text::xattr_value(xattr));
            write!(out, "\n{:1$}  {name}: {value}", "", columns.len())?;
        }
        writeln!(out)
    }
}
