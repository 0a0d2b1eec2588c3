//! `backhand du`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use backhand::ImagePath;
use backhand::inspect::{Size, Usage, UsageEntry};
use backhand::select::{Glob, GlobScope};
use backhand::text::escape;
use clap::Args;

use super::colour::{BLUE, BOLD, paint};
use super::status::conclude;
use super::{globs, json};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name};
use crate::output_file;
use crate::terminal::{notice, output};

#[derive(Args)]
#[command(after_help = "A block that files share is charged to the first of them, and a fragment \
    block in proportion to its parts, so the figures add up to the size of the filesystem.")]
pub struct Du {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// Show files as well as directories
    #[arg(short, long)]
    all: bool,

    /// Show nothing deeper than this; 0 is the root alone
    #[arg(short, long, visible_alias = "max-depth", value_name = "N")]
    depth: Option<usize>,

    /// Show the N files that cost the most instead of the tree
    #[arg(long, value_name = "N", conflicts_with_all = ["all", "depth"])]
    largest: Option<usize>,

    /// Count only what a pattern selects, such as '*.ko' or '/usr/**/lua'; may be repeated
    #[arg(long = "glob", visible_alias = "filter", value_name = "PATTERN")]
    #[arg(value_parser = globs::filter())]
    globs: Vec<Glob>,

    /// Also draw a treemap; with -, print it instead of the table
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Show sizes in bytes
    #[arg(short, long)]
    bytes: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: ImageArgs,
}

impl Du {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let drawing = self.svg.as_deref().map(output_file::open).transpose()?;
        if let Some(destination) = &drawing {
            output_file::spare_images(destination, &self.image, &[b"<"])?;
        }
        let image = self.input.open(program, &self.image)?;
        let name = input_name(&self.image);
        let scope = self.globs.iter().cloned().fold(GlobScope::new(), GlobScope::include);
        let usage = image.usage_of(|entry| scope.contains(ImagePath::new(entry.path_bytes())));
        let usage = usage.context(&name)?;
        if !self.globs.is_empty() && usage.root().files() == 0 {
            notice(program, format_args!("{name}: no file matches"));
        }
        if let Some(destination) = drawing {
            let replaces_table = output_file::is_stdout(&destination);
            let title = name.rsplit('/').next().unwrap_or(&name);
            let mut svg = Vec::new();
            usage.write_treemap(&mut svg, title, self.depth.unwrap_or(usize::MAX))?;
            output_file::write(destination, |file| Ok(file.write_all(&svg)?))?;
            if replaces_table {
                return Ok(ExitCode::SUCCESS);
            }
        }
        let mut out = output::stdout();
        let printed = if self.json {
            self.print_json(&mut out, &usage)
        } else {
            self.print(&mut out, &usage)
        };
        conclude(printed.and_then(|()| out.flush()), false)
    }

    /// The largest files, or the tree with the largest entry first in each directory.
    fn entries<'u>(&'u self, usage: &'u Usage) -> impl Iterator<Item = UsageEntry<'u>> {
        let first = self.largest.map_or_else(|| vec![usage.root()], |count| usage.largest(count));
        let is_shown = |entry: &UsageEntry<'_>| {
            (self.all || entry.is_dir()) && (self.globs.is_empty() || entry.files() > 0)
        };
        first
            .into_iter()
            .flat_map(move |entry| entry.walk(self.depth.unwrap_or(usize::MAX), is_shown))
    }

    fn print(&self, out: &mut impl Write, usage: &Usage) -> io::Result<()> {
        let total = usage.total();
        let size =
            |bytes: u64| if self.bytes { bytes.to_string() } else { Size(bytes).to_string() };
        let width = size(total.max(usage.root().size())).len().max("1023.9 KiB".len());
        let line = |stored: &str, share: &str, plain: &str, files: &str, path: &str| {
            format!("{stored:>width$}  {share:>6}  {plain:>width$}  {files:>7}  {path}")
        };
        let row = |stored: u64, plain: &str, files: &str, path: &str| {
            let share = format!("{:.1}%", 100.0 * stored as f64 / total as f64);
            line(&size(stored), &share, plain, files, path)
        };
        let heading = line("STORED", "SHARE", "PLAIN", "FILES", "PATH");
        writeln!(out, "{}", paint(BOLD, heading))?;
        for entry in self.entries(usage) {
            let mut path = escape(&entry.path_bytes());
            let mut files = String::new();
            if entry.is_dir() {
                (path, files) = (paint(BLUE, path), entry.files().to_string());
            }
            writeln!(out, "{}", row(entry.stored(), &size(entry.size()), &files, &path))?;
        }
        let rest = [
            (usage.unselected(), "(files not selected)"),
            (usage.metadata(), "(metadata)"),
            (usage.unused(), "(data that no file uses)"),
            (total, "(total)"),
        ];
        let mut rest = rest.into_iter().filter(|it| it.0 > 0 && self.largest.is_none());
        rest.try_for_each(|(stored, label)| writeln!(out, "{}", row(stored, "", "", label)))
    }

    fn print_json(&self, out: &mut impl Write, usage: &Usage) -> io::Result<()> {
        // The entries are streamed into the object of the totals, so that is left open.
        let totals = serde_json::to_string(usage)?;
        write!(out, "{},\"entries\":", totals.trim_end_matches('}'))?;
        let mut array = json::Array::default();
        self.entries(usage).try_for_each(|entry| array.push(out, &entry))?;
        array.close(out)?;
        writeln!(out, "}}")
    }
}
