//! `backhand diff`.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use backhand::container::LayerDifference;
use backhand::inspect::{DiffOptions, DiffStatus};
use backhand::select::{Glob, GlobScope};
use backhand::text::escape_path;
use backhand::{BackhandError, Image, ImagePath};
use clap::Args;

use super::diff_entries::{print, print_patch};
use super::diff_new::{NewArgs, NewSide, is_directory};
use super::status::conclude;
use super::text::counted;
use super::{diff_layers, globs, json};
use crate::failure::{Failure, Result};
use crate::input::image::ImageArgs;
use crate::terminal::{notice, output};
use crate::values::Threads;

#[derive(Args)]
#[command(
    after_help = "Status: 0 if all that is compared is equal, 1 if it differs, 2 if it could not run."
)]
pub struct Diff {
    /// The old image or firmware file, or - for standard input
    old: PathBuf,

    /// The new one, or a directory that was unpacked or extracted
    new: PathBuf,

    /// Add a unified diff for each text file
    #[arg(long)]
    text: bool,

    /// Add the SHA-256 of each file that is added, removed or changed
    #[arg(long)]
    sha256: bool,

    /// Show files and directories that have moved as renamed
    #[arg(long)]
    renames: bool,

    /// Also compare what lies outside the filesystem, such as headers and the kernel
    #[arg(long)]
    layers: bool,

    /// Compare only what a pattern selects, such as '*.conf' or /etc; may be repeated
    #[arg(long = "glob", value_name = "PATTERN", value_parser = globs::filter())]
    globs: Vec<Glob>,

    /// Leave out what a pattern selects, such as .git; may be repeated
    #[arg(long = "exclude", value_name = "PATTERN", value_parser = globs::filter())]
    excludes: Vec<Glob>,

    /// Do not compare modification times
    #[arg(long)]
    ignore_times: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,

    #[command(flatten)]
    new_input: NewArgs,
}

/// In the order of the summary line.
const STATUSES: [DiffStatus; 4] =
    [DiffStatus::Added, DiffStatus::Removed, DiffStatus::Changed, DiffStatus::Renamed];

impl Diff {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let (old, new) = self.open(program)?;
        let outside = match (self.layers, &new.firmware) {
            (false, _) => Vec::new(),
            (true, Some(firmware)) => old.diff_layers(firmware)?,
            (true, None) => {
                let fault = "an extracted tree has no layers: --layers needs an image as NEW, or a directory made by unpack";
                return Err(Failure::usage(fault));
            }
        };
        let mut counts = HashMap::new();
        let printed = match self.report(&old, &new.image, &outside, &mut counts) {
            Ok(()) => Ok(()),
            Err(BackhandError::Io(error)) => Err(error),
            Err(error) => return Err(error.into()),
        };
        // A mistyped pattern would otherwise pass for equal trees.
        if counts.is_empty() && !self.globs.is_empty() {
            let scope = self.scope();
            if !old.walk().flatten().any(|it| scope.contains(ImagePath::new(it.path_bytes()))) {
                notice(program, "nothing matches --glob");
            }
        }
        conclude(printed, !counts.is_empty() || !outside.is_empty())
    }

    fn open(&self, program: &str) -> Result<(Image<'static>, NewSide)> {
        if self.old == Path::new("-") && self.new == self.old {
            return Err(Failure::usage("only one image can come from standard input"));
        }
        if is_directory(&self.old) {
            let old = escape_path(&self.old);
            return Err(Failure::usage(format!(
                "{old} is a directory: OLD must be an image, and only NEW may be a directory"
            )));
        }
        let old = self.input.open_only(program, &self.old, "--kind")?;
        let new = if is_directory(&self.new) {
            self.new_input.read_directory(program, &self.new, &old, self.scope(), &self.threads)?
        } else {
            self.new_input.open_image(program, &self.new, &self.input)?
        };
        Ok((old, new))
    }

    fn scope(&self) -> GlobScope {
        let scope = self.globs.iter().cloned().fold(GlobScope::new(), GlobScope::include);
        self.excludes.iter().cloned().fold(scope, GlobScope::exclude)
    }

    fn options(&self) -> DiffOptions {
        DiffOptions::new()
            .ignore_times(self.ignore_times)
            .text(self.text)
            .sha256(self.sha256)
            .renames(self.renames)
            .scope(self.scope())
            .parallelism(self.threads.parallelism())
    }

    fn report(
        &self,
        old: &Image<'static>,
        new: &Image<'static>,
        outside: &[LayerDifference],
        counts: &mut HashMap<DiffStatus, u64>,
    ) -> Result<(), BackhandError> {
        let mut out = output::stdout();
        let mut array = json::Array::default();

        if self.json {
            write!(out, "{{\"differences\":")?;
        }
        old.diff_each(new, &self.options(), |difference| {
            *counts.entry(difference.status()).or_default() += 1;
            if self.json {
                return Ok(array.push(&mut out, &difference)?);
            }
            print(&mut out, &difference)?;
            Ok(difference.patch.map_or(Ok(()), |patch| print_patch(&mut out, &patch))?)
        })?;
        let is_equal = counts.is_empty() && outside.is_empty();
        if self.json {
            array.close(&mut out)?;
            write!(out, ",\"equal\":{is_equal}")?;
            if self.layers {
                write!(out, ",\"layers\":")?;
                let mut array = json::Array::default();
                outside.iter().try_for_each(|it| array.push(&mut out, it))?;
                array.close(&mut out)?;
            }
            writeln!(out, "}}")?;
        } else if !is_equal {
            outside.iter().try_for_each(|it| diff_layers::print(&mut out, it, self.sha256))?;
            writeln!(out, "{}", self.summary(counts, outside.len() as u64))?;
        }
        Ok(out.flush()?)
    }

    fn summary(&self, counts: &HashMap<DiffStatus, u64>, outside: u64) -> String {
        let shown = STATUSES.iter().filter(|it| self.renames || **it != DiffStatus::Renamed);
        let mut parts: Vec<_> =
            shown.map(|it| format!("{} {}", counts.get(it).unwrap_or(&0), it.name())).collect();
        if self.layers {
            parts.push(counted(outside, "difference", "differences") + " outside the filesystem");
        }
        parts.join(", ")
    }
}
