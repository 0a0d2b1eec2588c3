//! `backhand diff`.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use backhand::container::LayerDifference;
use backhand::edit::ChangeSet;
use backhand::inspect::{DiffOptions, DiffStatus};
use backhand::select::{Glob, GlobScope};
use backhand::text::escape_path;
use backhand::{BackhandError, Firmware, Image, ImagePath};
use clap::Args;

use super::diff_entries::{print, print_patch};
use super::diff_new::{NewArgs, NewSide, is_directory};
use super::status::conclude;
use super::text::counted;
use super::{diff_layers, globs, json};
use crate::failure::{Failure, Result};
use crate::input::image::ImageArgs;
use crate::interrupt;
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

    /// Also save the difference as a change set for 'edit --changes', in a new or empty directory
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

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

/// Comparing the layers reads all of both files.
const MAX_LEN_FOR_HINT: u64 = 256 << 20;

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
        if let Some(directory) = &self.save {
            interrupt::deferred(|| ChangeSet::save(&old, &new.image, directory, &self.options()))?;
        }
        self.mention_outside(program, &old, &new, &outside);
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

    /// Equal trees must not pass for equal firmware, nor a change set for all that has changed.
    fn mention_outside(
        &self,
        program: &str,
        old: &Image<'_>,
        new: &NewSide,
        known: &[LayerDifference],
    ) {
        let is_cheap =
            |image: &Image<'_>| Firmware::new(image).is_ok_and(|it| it.size() <= MAX_LEN_FOR_HINT);
        let is_whole = self.globs.is_empty() && !self.layers;
        let unasked =
            new.firmware.as_ref().filter(|new| is_whole && is_cheap(old) && is_cheap(new));
        // Nobody has asked for this comparison, so its failure is none of the command's.
        let found = unasked.and_then(|new| old.diff_layers(new).ok()).unwrap_or_default();
        let advice = if self.save.is_some() {
            "a change set holds only the tree"
        } else {
            "--layers has the details"
        };
        let parts = found.iter().chain(known.iter().filter(|_| self.save.is_some()));
        let parts: Vec<_> = parts.map(diff_layers::subject).collect();
        if !parts.is_empty() {
            notice(
                program,
                format_args!(
                    "the files also differ outside the filesystem, in {}; {advice}",
                    parts.join(", ")
                ),
            );
        }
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
